import { useCallback, useId, useLayoutEffect } from 'react';
import type { AroundNavHandler } from 'wouter';
import { createStore, useStore } from '../domain/store';

/** The forms that hold input which is not saved. */
const holders = createStore<readonly string[]>([]);

/** What the user is being asked to confirm. */
export const leaving = createStore<{ leave: () => void } | undefined>(undefined);

let passes = 0;

export const hasUnsaved = () => holders.get().length > 0;

export const useHasUnsaved = () => useStore(holders).length > 0;

/**
 * While `isUnsaved`, a link, Back and a reload ask first, and an ended session leaves the page in place.
 * Returns a function that ends this at once, for a form that leaves by itself after its save.
 */
export function useUnsaved(isUnsaved: boolean): () => void {
  const id = useId();
  const release = useCallback(() => holders.set(holders.get().filter((holder) => holder !== id)), [id]);
  useLayoutEffect(() => {
    if (!isUnsaved) return;
    holders.set([...holders.get(), id]);
    return release;
  }, [isUnsaved, id, release]);
  return release;
}

/** Where `work` navigates, as a save or a Cancel button may, nothing is asked. */
export async function withoutAsking<T>(work: () => T): Promise<Awaited<T>> {
  passes++;
  try {
    return await work();
  } finally {
    passes--;
  }
}

/** Calls `leave` once the user has agreed to lose the input. */
export const askBefore = (leave: () => void) => leaving.set({ leave: () => void withoutAsking(leave) });

/** For the router. What replaces the address is the page's own doing, such as a redirect, and not the user's. */
export const askBeforeNavigating: AroundNavHandler = (navigate, to, options) => {
  if (hasUnsaved() && passes === 0 && !options?.replace) askBefore(() => navigate(to, options));
  else navigate(to, options);
};

/** Must be called before the router listens, so that it never sees a step back that is undone. */
export function guardBrowserNavigation() {
  let [shown, isGoingBack] = [location.href, false];
  for (const type of ['pushState', 'replaceState']) addEventListener(type, () => (shown = location.href));
  addEventListener('beforeunload', (event) => {
    if (hasUnsaved()) event.preventDefault();
  });
  addEventListener('popstate', (event) => {
    if (isGoingBack || !hasUnsaved()) {
      [shown, isGoingBack] = [location.href, false];
      return;
    }
    // A browser cannot be kept from going back, so the page's address is put on top again.
    event.stopImmediatePropagation();
    history.pushState(null, '', shown);
    askBefore(() => {
      isGoingBack = true;
      history.back();
    });
  });
}
