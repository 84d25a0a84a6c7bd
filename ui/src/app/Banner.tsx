import { X } from 'lucide-react';
import { useCallback, useEffect } from 'react';
import { useSettings } from '../api/permissions';
import { Button } from '../components/Button';
import { ConfiguredLink } from '../components/Navigation';
import { createStore, useStore } from '../domain/store';
import { bannerEdges, type Edge } from './bannerEdges';

const KEY = 'windlass.dismissed-banner';

const dismissed = createStore(localStorage.getItem(KEY) ?? '');
dismissed.subscribe(() => localStorage.setItem(KEY, dismissed.get()));

/** Keeps the element's height in a CSS variable, so that sticky parts of the page stay clear of it. */
function publishHeight(element: HTMLElement, variable: string) {
  const { style } = document.documentElement;
  const observer = new ResizeObserver(() => style.setProperty(variable, `${element.offsetHeight}px`));
  observer.observe(element);
  return () => {
    observer.disconnect();
    style.removeProperty(variable);
  };
}

/** The operator's announcement, if it belongs at this edge of the window. */
export function Banner({ edge }: { edge: Edge }) {
  const settings = useSettings();
  const { uiBannerContent: text = '', uiBannerURL = '', uiBannerPermanent } = settings;
  const edges = bannerEdges(settings, useStore(dismissed));
  const measure = useCallback((element: HTMLElement) => publishHeight(element, `--banner-${edge}`), [edge]);
  // A text that is taken down and later put up again is a new announcement.
  useEffect(() => {
    if (!text && dismissed.get()) dismissed.set('');
  }, [text]);
  if (!edges.includes(edge)) return null;
  return (
    <section
      ref={measure}
      className={`banner ${edge === 'bottom' ? edge : ''}`}
      aria-label={edge === edges[0] ? 'Announcement' : 'Announcement, repeated'}
    >
      <p className="grow">
        <ConfiguredLink url={uiBannerURL}>{text}</ConfiguredLink>
      </p>
      {!uiBannerPermanent && <Button tone="quiet" icon={X} label="Dismiss" onClick={() => dismissed.set(text)} />}
    </section>
  );
}
