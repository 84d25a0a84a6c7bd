import { useEffect, useState } from 'react';
import { stream } from '../../api/client';
import type { ApplicationLogEntry, ApplicationPodLogsQuery } from '../../api/generated';
import { coalesce } from '../../api/watch';
import { MOST_LINES, withoutColours, type LogLine } from './logs';

interface Logs {
  lines: LogLine[];
  state: 'opening' | 'open' | 'ended';
  error?: unknown;
}

/** The newest lines of a log, until `request` is another object. A flood of lines redraws ten times a second. */
export function useLogs(request: ApplicationPodLogsQuery): Logs {
  const [shown, setShown] = useState<Logs & { request: object }>();
  useEffect(() => {
    const controller = new AbortController();
    const logs: Logs = { lines: [], state: 'opening' };
    let id = 0;
    const publish = coalesce(() => {
      logs.lines = logs.lines.slice(-MOST_LINES);
      if (!controller.signal.aborted) setShown({ ...logs, lines: [...logs.lines], request });
    }, 100);
    const update = (part: Partial<Logs>) => {
      Object.assign(logs, part);
      publish();
    };
    const onMessage = ({ last, podName, timeStampStr, content }: ApplicationLogEntry) => {
      if (!last) logs.lines.push({ id: id++, pod: podName, time: timeStampStr, text: withoutColours(content ?? '') });
      publish();
    };
    stream(
      'application.PodLogs',
      request,
      { onOpen: () => update({ state: 'open' }), onMessage },
      controller.signal,
    ).then(
      () => update({ state: 'ended' }),
      (error: unknown) => update({ state: 'ended', error }),
    );
    return () => controller.abort();
  }, [request]);
  return shown?.request === request ? shown : { lines: [], state: 'opening' };
}
