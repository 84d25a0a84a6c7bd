import { parseJson } from '../domain/json';
import { ApiError } from './error';
import { eventReader } from './events';
import { routes, type Calls } from './generated';
import { toHttp } from './request';

export type CallName = keyof Calls;
export type Request<N extends CallName> = Calls[N]['request'];
export type Reply<N extends CallName> = Calls[N]['reply'];

/** The server sends a heartbeat every 25 s, so a stream that is silent for this long is dead. */
const SILENCE_MS = 60_000;

export const serverUrl = (path: string) => new URL(path, document.baseURI).href;

async function send<N extends CallName>(name: N, request: Request<N>, accept: string, signal?: AbortSignal) {
  const { method, url, body } = toHttp(routes[name], request);
  const headers = { Accept: accept, 'Content-Type': 'application/json' };
  const response = await fetch(serverUrl(url), { method, body, headers, signal, cache: 'no-store' }).catch(() => {
    throw new ApiError(0, 'The server cannot be reached.');
  });
  if (response.ok) return response;
  const failure = (await response.json().catch(() => ({}))) as { message?: string; field?: string[] };
  const message = failure.message ?? `The server answered with status ${response.status}.`;
  throw new ApiError(response.status, message, failure.field);
}

export async function call<N extends CallName>(name: N, request: Request<N>, signal?: AbortSignal): Promise<Reply<N>> {
  return parseJson(await (await send(name, request, 'application/json', signal)).text()) as Reply<N>;
}

export interface StreamHandlers<T> {
  onOpen: () => void;
  onMessage: (message: T) => void;
}

/** Resolves when the server ends the stream. */
export async function stream<N extends CallName>(
  name: N,
  request: Request<N>,
  handlers: StreamHandlers<Reply<N>>,
  signal: AbortSignal,
) {
  const connection = new AbortController();
  const drop = () => connection.abort();
  let watchdog = setTimeout(drop, SILENCE_MS);
  addEventListener('offline', drop);
  try {
    const { body } = await send(name, request, 'text/event-stream', AbortSignal.any([signal, connection.signal]));
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const feed = eventReader((result) => handlers.onMessage(result as Reply<N>));
    handlers.onOpen();
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(drop, SILENCE_MS);
      feed(chunk.value);
    }
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, 'The connection to the server was lost.');
  } finally {
    clearTimeout(watchdog);
    removeEventListener('offline', drop);
    drop();
  }
}
