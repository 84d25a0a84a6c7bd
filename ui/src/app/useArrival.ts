import { useEffect, useRef, type RefObject } from 'react';

let returnedTo: string | undefined;
addEventListener('popstate', () => (returnedTo = location.href), { capture: true });

/** A new page begins at its top, with the keyboard's focus. Going back leaves the scrolling to the browser. */
export function useArrival(path: string, main: RefObject<HTMLElement | null>) {
  const left = useRef(path);
  useEffect(() => {
    if (left.current === path) return;
    if (returnedTo !== location.href) scrollTo(0, 0);
    [left.current, returnedTo] = [path, undefined];
    main.current?.focus({ preventScroll: true });
  }, [path, main]);
}
