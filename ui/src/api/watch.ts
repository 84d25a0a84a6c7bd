/** A stream that lasted this long was sound, so the pauses start over. */
const SOUND_MS = 5000;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 10_000;

export interface Watch {
  /** Runs one connection to its end. */
  connect: () => Promise<void>;
  /** Called with the cause, or with nothing if the server just ended the stream. */
  onEnd: (error?: unknown) => void;
}

/** Connects again after each end, with growing pauses, until `signal` aborts. */
export async function keepWatching({ connect, onEnd }: Watch, signal: AbortSignal): Promise<void> {
  let pause = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    const began = Date.now();
    const error = await connect().catch((error: unknown) => error);
    if (signal.aborted) return;
    onEnd(error);
    if (Date.now() - began >= SOUND_MS) pause = FIRST_PAUSE_MS;
    // The jitter keeps all browsers from returning at once after a restart.
    await new Promise((resolve) => setTimeout(resolve, pause * (0.75 + Math.random() / 4)));
    pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
  }
}

/** Turns any number of requests into runs of `work` that never overlap, with a rest after each. None is lost. */
export function coalesce(work: () => unknown, restMs: number): () => void {
  let isDue = false;
  let isRunning = false;
  async function run() {
    isRunning = true;
    while (isDue) {
      isDue = false;
      await Promise.allSettled([work()]);
      await new Promise((resolve) => setTimeout(resolve, restMs));
    }
    isRunning = false;
  }
  return () => {
    isDue = true;
    if (!isRunning) void run();
  };
}
