import { inTurns } from '../../api/batch';
import { messageOf } from '../../api/error';
import type { AppRef } from '../../domain/application';
import { createStore, type Store } from '../../domain/store';
import { formatCount } from '../../domain/words';

export const AT_ONCE = 4;

export interface Progress {
  total: number;
  done: number;
  failures: string[];
  isOver: boolean;
}

export interface Job {
  progress: Store<Progress>;
  /** Starts no further request. */
  stop: () => void;
  ended: Promise<Progress>;
}

/** Makes one request for each Application. It belongs to no component, so it goes on when its dialog closes. */
export function startJob<T extends AppRef>(apps: T[], request: (app: T) => Promise<unknown>): Job {
  const progress = createStore<Progress>({ total: apps.length, done: 0, failures: [], isOver: false });
  const stopped = new AbortController();
  async function one(app: T) {
    const failed = await request(app).then(
      () => [],
      (error: unknown) => [`${app.name}: ${messageOf(error)}`],
    );
    const before = progress.get();
    progress.set({ ...before, done: before.done + 1, failures: [...before.failures, ...failed] });
  }
  // Closing the tab would stop it.
  const askFirst = (event: Event) => event.preventDefault();
  addEventListener('beforeunload', askFirst);
  const ended = inTurns(apps, AT_ONCE, one, stopped.signal).then(() => {
    removeEventListener('beforeunload', askFirst);
    progress.set({ ...progress.get(), isOver: true });
    return progress.get();
  });
  return { progress, stop: () => stopped.abort(), ended };
}

/** `did` is such as "Refreshed". */
export function report(did: string, { total, done, failures, isOver }: Progress): string {
  const rest = isOver && done < total ? ` Stopped before the other ${formatCount(total - done)}.` : '';
  return `${did} ${formatCount(done - failures.length)} of ${formatCount(total)}.${rest}`;
}
