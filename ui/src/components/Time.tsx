import { createStore, useStore } from '../domain/store';
import { relativeTime } from '../domain/words';

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 20_000);

const full = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** How long ago, with the exact time on hover. */
export function Time({ value }: { value?: string | number | null }) {
  const now = useStore(clock);
  const date = new Date(value || NaN);
  if (Number.isNaN(date.getTime())) return null;
  return (
    <time dateTime={date.toISOString()} title={full.format(date)}>
      {relativeTime(date.getTime(), now)}
    </time>
  );
}
