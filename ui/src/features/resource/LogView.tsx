import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDownToLine, Download } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { Button } from '../../components/Button';
import { CheckField, SearchField, SelectField } from '../../components/Field';
import { ErrorNotice } from '../../components/Notice';
import type { AppRef } from '../../domain/application';
import { counted } from '../../domain/words';
import { podsOf, type Item } from '../application/tree';
import { filtered, MOST_LINES, type LogLine } from './logs';
import { useLogs } from './useLogs';

const TAILS = [
  ['100', 'Last 100'],
  ['1000', 'Last 1,000'],
  [String(MOST_LINES), 'Last 10,000'],
] as const;

function download(name: string, lines: LogLine[]) {
  const url = URL.createObjectURL(
    new Blob(
      lines.map(({ time, pod, text }) => `${time} ${pod} ${text}\n`),
      { type: 'text/plain' },
    ),
  );
  Object.assign(document.createElement('a'), { href: url, download: name }).click();
  URL.revokeObjectURL(url);
}

function Lines({ lines, showsPod, showsTime }: { lines: LogLine[]; showsPod: boolean; showsTime: boolean }) {
  const frame = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const lastTop = useRef(0);
  const virtualizer = useVirtualizer({
    count: lines.length,
    getScrollElement: () => frame.current,
    estimateSize: () => 20,
    getItemKey: (index) => lines[index]?.id ?? index,
    overscan: 20,
    useFlushSync: false,
  });
  const height = virtualizer.getTotalSize();
  useEffect(() => {
    if (isAtEnd) frame.current?.scrollTo({ top: frame.current.scrollHeight });
  }, [isAtEnd, height, lines]);
  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    // Growth alone leaves the view short of the end too, so only a move upwards stops the following.
    if (scrollHeight - scrollTop - clientHeight < 8) setAtEnd(true);
    else if (scrollTop < lastTop.current) setAtEnd(false);
    lastTop.current = scrollTop;
  }
  return (
    <div className="log-frame">
      <div
        ref={frame}
        className="log"
        role="log"
        aria-live="off"
        aria-label="Log"
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div style={{ height }}>
          {virtualizer.getVirtualItems().map(({ key, index, start }) => (
            <div
              key={key}
              ref={virtualizer.measureElement}
              data-index={index}
              className="log-line"
              style={{ top: start }}
            >
              {showsTime && <span className="log-time">{lines[index]?.time.slice(0, 19)}Z </span>}
              {showsPod && <span className="log-pod">{lines[index]?.pod} </span>}
              <bdi>{lines[index]?.text}</bdi>
            </div>
          ))}
        </div>
      </div>
      {!isAtEnd && (
        <Button icon={ArrowDownToLine} onClick={() => setAtEnd(true)}>
          Follow
        </Button>
      )}
    </div>
  );
}

/** The logs of a Pod, or of all Pods under an object. */
export function LogView({
  app: { name, appNamespace },
  item,
  containers,
}: {
  app: AppRef;
  item: Item;
  containers: string[];
}) {
  const [container, setContainer] = useState(containers[0] ?? '');
  const [[tail, setTail], [filter, setFilter]] = [useState('1000'), useState('')];
  const [[previous, setPrevious], [showsTime, setShowsTime]] = [useState(false), useState(false)];
  const [attempt, setAttempt] = useState(0);
  const { group, kind, namespace, name: resourceName } = item;
  const pods = podsOf(item).join();
  const { request } = useMemo(
    // A new Pod or another attempt makes a new request, and so a new stream.
    () => ({
      pods,
      attempt,
      request: {
        name,
        appNamespace,
        group,
        kind,
        namespace,
        resourceName,
        container,
        previous,
        follow: !previous,
        tailLines: Number(tail),
      },
    }),
    [name, appNamespace, group, kind, namespace, resourceName, container, previous, tail, pods, attempt],
  );
  const { lines, state, error } = useLogs(request);
  const shown = useMemo(() => filtered(lines, filter), [lines, filter]);
  const again = () => setAttempt(attempt + 1);
  return (
    <>
      <div className="toolbar">
        {containers.length > 1 && (
          <SelectField
            label="Container"
            options={containers.map((name) => [name, name])}
            value={container}
            onChange={setContainer}
          />
        )}
        <SelectField label="Lines" options={TAILS} value={tail} onChange={setTail} />
        <SearchField label="Filter, or !exclude" value={filter} onChange={setFilter} />
        <CheckField label="Times" value={showsTime} onChange={setShowsTime} />
        <CheckField label="Previous run" value={previous} onChange={setPrevious} />
        <Button icon={Download} label="Download the log" onClick={() => download(`${resourceName}.log`, shown)} />
      </div>
      <ErrorNotice error={error} retry={again} />
      <Lines lines={shown} showsPod={kind !== 'Pod'} showsTime={showsTime} />
      <p className="row muted">
        {counted(shown.length, 'line')} ·{' '}
        {!pods
          ? 'there are no Pods'
          : state === 'ended'
            ? 'the log has ended'
            : state === 'open'
              ? 'streaming'
              : 'connecting'}
        {state === 'ended' && !error && (
          <Button tone="quiet" onClick={again}>
            Read again
          </Button>
        )}
      </p>
    </>
  );
}
