/** Gathers the questions of `windowMs` into one request. `askAll` answers them in their order. */
export function batched<Q, A>(
  askAll: (questions: Q[]) => Promise<A[]>,
  windowMs: number,
): (question: Q) => Promise<A | undefined> {
  let open: { questions: Q[]; answers: Promise<A[]> } | undefined;
  return async (question) => {
    if (!open) {
      const questions: Q[] = [];
      const answers = new Promise((resolve) => setTimeout(resolve, windowMs)).then(() => {
        open = undefined;
        return askAll(questions);
      });
      open = { questions, answers };
    }
    const index = open.questions.push(question) - 1;
    return (await open.answers)[index];
  };
}

/** Works through `items` a few at a time, and takes no new one once `signal` aborts. */
export async function inTurns<T>(items: T[], width: number, work: (item: T) => Promise<void>, signal?: AbortSignal) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) if (!signal?.aborted) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
