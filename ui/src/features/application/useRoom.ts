import { useLayoutEffect, useRef, useState } from 'react';

/** The height of a `.text-probe` at the usual size of text. */
const PROBE_PIXELS = 11.52 * 10;

/**
 * Measures a `.text-probe`: the `width` of its parent, and the `scale` of small text. A browser's minimum font size
 * enlarges that without changing the rem.
 */
export function useRoom() {
  const probe = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ width: Infinity, scale: 1 });
  useLayoutEffect(() => {
    const element = probe.current;
    if (!element) return;
    const measure = () =>
      setRoom({ width: element.offsetWidth, scale: Math.round((element.offsetHeight / PROBE_PIXELS) * 20) / 20 });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [probe, room] as const;
}
