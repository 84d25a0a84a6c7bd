import { useCallback, useEffect, useState, useSyncExternalStore } from 'react';
import { useLocation } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';

export type ParamChanges = Record<string, string | undefined>;

/** The query of the page's address. Changes leave the other parameters alone; an empty value removes one. */
export function useUrlParams() {
  const [path, navigate] = useLocation();
  const search = useSearch();
  const hrefWith = useCallback(
    (changes: ParamChanges) => {
      const next = new URLSearchParams(location.search);
      for (const [key, value] of Object.entries(changes)) {
        if (value) next.set(key, value);
        else next.delete(key);
      }
      return next.size > 0 ? `${path}?${next}` : path;
    },
    [path],
  );
  const setParams = useCallback(
    (changes: ParamChanges, options?: { replace: boolean }) => navigate(hrefWith(changes), options),
    [hrefWith, navigate],
  );
  return { params: new URLSearchParams(search), hrefWith, setParams };
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Windlass`;
  }, [title]);
}

/** `value`, once it has stopped changing. */
export function useSettled<T extends string>(value: T, delayMs = 300): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}

const narrow = matchMedia('(max-width: 760px)');

function onWidthChange(notify: () => void) {
  narrow.addEventListener('change', notify);
  return () => narrow.removeEventListener('change', notify);
}

export const useIsNarrow = () => useSyncExternalStore(onWidthChange, () => narrow.matches);

export function toggled<T>(set: ReadonlySet<T>, item: T): Set<T> {
  const next = new Set(set);
  if (!next.delete(item)) next.add(item);
  return next;
}
