import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef, useState } from 'react';
import { inTurns } from '../../api/batch';
import { call } from '../../api/client';
import { messageOf } from '../../api/error';
import type { Application } from '../../api/generated';
import { Button } from '../../components/Button';
import { chips, useFirst } from '../../components/Data';
import { Dialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { Loading, Notice } from '../../components/Notice';
import { refOf } from '../../domain/application';
import { labelOf } from '../../domain/objects';
import { counted, formatCount } from '../../domain/words';

const AT_ONCE = 4;

function Lines({ lines }: { lines: string[] }) {
  const [shown, more] = useFirst(lines, 50);
  return (
    <>
      <ul className="bullets">
        {shown.map((line, index) => (
          <li key={index} className="text">
            {line}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

async function deletionsOf(applications: Application[], signal: AbortSignal) {
  const found = { deletions: [] as string[], unknown: [] as string[] };
  const plan = async (application: Application) => {
    const app = refOf(application);
    const { changes, errors } = await call('insight.SyncPlan', { ...app, prune: true }, signal).catch(
      (error: unknown) => ({ changes: [], errors: [messageOf(error)] }),
    );
    for (const change of changes ?? [])
      if (change.verb === 'delete' && !change.hook) found.deletions.push(`${app.name}: ${labelOf(change)}`);
    if (errors?.length) found.unknown.push(`${app.name}: ${errors[0]}`);
  };
  await inTurns(applications, AT_ONCE, plan, signal);
  return found;
}

interface Props {
  verb: 'Sync' | 'Refresh';
  applications: Application[];
  onClose: () => void;
}

export default function BulkDialog({ verb, applications, onClose }: Props) {
  const [[prune, setPrune], [dryRun, setDryRun], [isHard, setHard]] = [
    useState(false),
    useState(false),
    useState(false),
  ];
  const [progress, setProgress] = useState<{ done: number; failures: string[] }>();
  const job = useRef<AbortController>(null);
  useEffect(() => () => job.current?.abort(), []);
  const plans = useQuery({
    queryKey: ['deletions of the selection'],
    queryFn: ({ signal }) => deletionsOf(applications, signal),
    enabled: prune && !progress,
    gcTime: 0,
  });

  async function one(application: Application) {
    const app = refOf(application);
    const request =
      verb === 'Sync'
        ? call('application.Sync', { ...app, prune, dryRun })
        : call('application.Get', { ...app, refresh: isHard ? 'hard' : 'normal' }, job.current?.signal);
    const failed = await request.then(
      () => [],
      (error: unknown) => [`${app.name}: ${messageOf(error)}`],
    );
    setProgress((before) => before && { done: before.done + 1, failures: [...before.failures, ...failed] });
  }
  function start() {
    job.current = new AbortController();
    setProgress({ done: 0, failures: [] });
    void inTurns(applications, AT_ONCE, one, job.current.signal);
  }

  const names = applications.slice(0, 30).map(({ metadata }) => metadata.name ?? '');
  const deletions = (prune && plans.data?.deletions) || [];
  const isDone = progress?.done === applications.length;
  return (
    <Dialog title={`${verb} ${counted(applications.length, 'Application')}`} onClose={onClose}>
      <div className="dialog-body stack" tabIndex={0}>
        {chips(
          applications.length > names.length
            ? [...names, `and ${formatCount(applications.length - names.length)} more`]
            : names,
        )}
        {progress ? (
          <>
            <progress aria-label="Progress" value={progress.done} max={applications.length} />
            <p role="status">
              {verb === 'Sync' ? 'Started' : 'Refreshed'} {formatCount(progress.done - progress.failures.length)} of{' '}
              {formatCount(applications.length)}.
            </p>
            {progress.failures.length > 0 && (
              <Notice tone="bad">
                <strong>{formatCount(progress.failures.length)} failed</strong>
                <Lines lines={progress.failures} />
              </Notice>
            )}
          </>
        ) : verb === 'Refresh' ? (
          <CheckField
            label="Hard refresh"
            hint="Renders anew, even if the revision is the same."
            value={isHard}
            onChange={setHard}
          />
        ) : (
          <>
            <CheckField label="Prune" hint="Deletes what is no longer declared." value={prune} onChange={setPrune} />
            <CheckField
              label="Dry Run"
              hint="Asks the API server, and changes nothing."
              value={dryRun}
              onChange={setDryRun}
            />
            {prune && !plans.data && <Loading>Working out what would be deleted…</Loading>}
            {prune && plans.data && (
              <>
                <Notice tone={deletions.length > 0 ? 'bad' : 'good'}>
                  <strong>{counted(deletions.length, 'object')} to delete</strong>
                  <Lines lines={deletions} />
                </Notice>
                {plans.data.unknown.length > 0 && (
                  <Notice tone="warn">
                    <strong>These could not be planned in full</strong>
                    <Lines lines={plans.data.unknown} />
                  </Notice>
                )}
              </>
            )}
          </>
        )}
      </div>
      <div className="dialog-foot">
        <div className="row end">
          <Button onClick={onClose}>{isDone ? 'Done' : progress ? 'Stop' : 'Cancel'}</Button>
          {!progress && (
            <Button
              tone={deletions.length > 0 && !dryRun ? 'danger' : 'primary'}
              disabled={prune && !plans.data}
              onClick={start}
            >
              {verb}
            </Button>
          )}
        </div>
      </div>
    </Dialog>
  );
}
