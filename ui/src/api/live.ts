import { useEffect, useEffectEvent, useState, useSyncExternalStore } from 'react';
import { createStore, useStore } from '../domain/store';
import { stream, type CallName, type Reply, type Request } from './client';
import { isUnreachable } from './error';
import { noticeEndedSession } from './queries';
import { keepWatching } from './watch';

/** When each stream that is down was lost. */
const lost = createStore<ReadonlyMap<symbol, number>>(new Map());

function setLost(id: symbol, isLost: boolean) {
  if (lost.get().has(id) === isLost) return;
  const next = new Map(lost.get());
  if (isLost) next.set(id, Date.now());
  else next.delete(id);
  lost.set(next);
}

/** Since when the page has not been live, if it is not. */
export function useLostSince(): number | undefined {
  const times = [...useStore(lost).values()];
  return times.length > 0 ? Math.min(...times) : undefined;
}

function onVisibilityChange(notify: () => void) {
  document.addEventListener('visibilitychange', notify);
  return () => document.removeEventListener('visibilitychange', notify);
}

interface Handlers<N extends CallName> {
  /** Made anew for each connection. */
  request: (signal: AbortSignal) => Request<N> | Promise<Request<N>>;
  onMessage: (message: Reply<N>) => void;
  onOpen?: () => void;
}

/**
 * Keeps a stream open, and returns the server's last refusal of it. Give the component a `key` to change the request.
 * A hidden tab lets go of its streams, since HTTP/1.1 gives all tabs six connections between them.
 */
export function useWatch<N extends CallName>(name: N, handlers: Handlers<N>): unknown {
  const isVisible = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  const [refusal, setRefusal] = useState<unknown>();
  const request = useEffectEvent(handlers.request);
  const onMessage = useEffectEvent(handlers.onMessage);
  const opened = useEffectEvent(() => handlers.onOpen?.());
  useEffect(() => {
    if (!isVisible) return;
    const [id, controller] = [Symbol(name), new AbortController()];
    const { signal } = controller;
    const onOpen = () => {
      setLost(id, false);
      setRefusal(undefined);
      opened();
    };
    const connect = async () =>
      stream(name, await request(signal), { onOpen, onMessage: (message) => onMessage(message) }, signal);
    const onEnd = (error: unknown) => {
      noticeEndedSession(error);
      const isRefusal = error !== undefined && !isUnreachable(error);
      setLost(id, !isRefusal);
      if (isRefusal) setRefusal(error);
    };
    void keepWatching({ connect, onEnd }, signal);
    return () => {
      controller.abort();
      setLost(id, false);
    };
  }, [name, isVisible]);
  return refusal;
}
