import { useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { inTurns } from '../../api/batch';
import { call } from '../../api/client';
import { messageOf } from '../../api/error';
import type { Application } from '../../api/generated';
import { Button } from '../../components/Button';
import { chips } from '../../components/Data';
import { Dialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { Loading, Notice } from '../../components/Notice';
import { toast, toastError } from '../../components/Toasts';
import { refOf, type AppRef } from '../../domain/application';
import { labelOf } from '../../domain/objects';
import { useStore } from '../../domain/store';
import { counted, formatCount } from '../../domain/words';
import { STEADY } from '../plan/confirmPlan';
import { Lines } from '../plan/Lines';
import { deletionsOf, grouped } from '../plan/plan';
import { AT_ONCE, report, startJob, type Job } from './bulkJob';

type Planned = AppRef & { plan?: string };

/** Keeps only the lines and the id of each plan, since there may be thousands. */
async function planAll(apps: AppRef[], signal: AbortSignal) {
  const found = {
    planned: [] as Planned[],
    deletions: [] as string[],
    replacements: [] as string[],
    written: 0,
    doubts: [] as string[],
    skipped: [] as string[],
  };
  async function planOne(app: AppRef) {
    try {
      const plan = await call('insight.SyncPlan', { ...app, prune: true }, signal);
      const line = (text: string) => `${app.name}: ${text}`;
      found.planned.push({ ...app, plan: plan.id });
      found.deletions.push(...deletionsOf(plan).map(labelOf).map(line));
      for (const [group, changes] of grouped(plan.changes)) {
        if (group === 'replace') found.replacements.push(...changes.map(labelOf).map(line));
        else if (group === 'update' || group === 'create') found.written += changes.length;
      }
      const unknown = plan.effects?.filter(({ problem }) => problem) ?? [];
      const missing = plan.missingNamespaces ?? [];
      found.doubts.push(
        ...(plan.errors?.slice(0, 1) ?? []).map(line),
        ...unknown.map((effect) => line(`what goes with the ${labelOf(effect)} is unknown: ${effect.problem}`)),
        ...missing.map((namespace) => line(`the namespace ${namespace} does not exist`)),
      );
    } catch (error) {
      found.skipped.push(`${app.name}: ${messageOf(error)}`);
    }
  }
  await inTurns(apps, AT_ONCE, planOne, signal);
  return found;
}

function Findings({ tone, heading, lines }: { tone: 'bad' | 'warn'; heading: string; lines: string[] }) {
  return (
    lines.length > 0 && (
      <Notice tone={tone}>
        <strong>{heading}</strong>
        <Lines lines={lines} />
      </Notice>
    )
  );
}

function Plans({ deletions, replacements, written, doubts, skipped }: Awaited<ReturnType<typeof planAll>>) {
  return (
    <>
      <Notice tone={deletions.length > 0 ? 'bad' : 'good'}>
        <strong>{counted(deletions.length, 'object')} to delete</strong>
        <Lines lines={deletions} />
      </Notice>
      <Findings tone="warn" heading={`${counted(replacements.length, 'object')} to replace`} lines={replacements} />
      <Findings tone="warn" heading="These may fail, or do more" lines={doubts} />
      <Findings tone="warn" heading="These have no plan, and are left out" lines={skipped} />
      <p className="muted">
        {counted(written, 'object')} to create or update. An Application whose plan has changed by its turn is not
        synced.
      </p>
    </>
  );
}

/** When the dialog closes before the job has ended, its outcome comes as a message. */
function Running({ job, did, onClose }: { job: Job; did: string; onClose: () => void }) {
  const progress = useStore(job.progress);
  useEffect(
    () => () => {
      if (job.progress.get().isOver) return;
      toast('The selection is still being worked through. Keep this tab open.');
      void job.ended.then((outcome) => {
        const [text, [first, ...others]] = [report(did, outcome), outcome.failures];
        if (first)
          toastError(`${text} ${first}${others.length > 0 ? `; ${formatCount(others.length)} more failed` : ''}`);
        else toast(text);
      });
    },
    [job, did],
  );
  return (
    <>
      <div className="dialog-body stack" tabIndex={0}>
        <progress aria-label="Progress" value={progress.done} max={progress.total} />
        <p role="status">{report(did, progress)}</p>
        <Findings tone="bad" heading={`${formatCount(progress.failures.length)} failed`} lines={progress.failures} />
      </div>
      <div className="dialog-foot">
        <div className="row end">
          {!progress.isOver && <Button onClick={job.stop}>Stop</Button>}
          <Button autoFocus onClick={onClose}>
            {progress.isOver ? 'Done' : 'Go on in the background'}
          </Button>
        </div>
      </div>
    </>
  );
}

interface Props {
  verb: 'Sync' | 'Refresh';
  applications: Application[];
  onClose: () => void;
}

function Choices({ verb, applications, onClose, onStart }: Props & { onStart: (job: Job) => void }) {
  const [[prune, setPrune], [dryRun, setDryRun], [isHard, setHard]] = [
    useState(false),
    useState(false),
    useState(false),
  ];
  const apps = applications.map(refOf);
  const plans = useQuery({
    queryKey: ['plans of the selection'],
    queryFn: ({ signal }) => planAll(apps, signal),
    enabled: prune,
    ...STEADY,
  });
  const deletes = prune && !dryRun;
  const targets: Planned[] = deletes ? (plans.data?.planned ?? []) : apps;
  const deletions = (deletes && plans.data?.deletions.length) || 0;
  const request = (app: Planned) =>
    verb === 'Sync'
      ? call('application.Sync', { ...app, prune, dryRun })
      : call('application.Get', { ...app, refresh: isHard ? 'hard' : 'normal' });
  const names = apps.slice(0, 30).map(({ name }) => name);
  return (
    <>
      <div className="dialog-body stack" tabIndex={0}>
        {chips(apps.length > names.length ? [...names, `and ${formatCount(apps.length - names.length)} more`] : names)}
        {verb === 'Refresh' ? (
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
            {!prune ? (
              <p className="muted">Each is synced to what its sources hold when its turn comes.</p>
            ) : plans.data ? (
              <Plans {...plans.data} />
            ) : (
              <Loading>Working out what would be deleted…</Loading>
            )}
          </>
        )}
      </div>
      <div className="dialog-foot">
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button
            tone={deletions > 0 ? 'danger' : 'primary'}
            disabled={targets.length === 0}
            onClick={() => onStart(startJob(targets, request))}
          >
            {deletions > 0 ? `Sync and delete ${counted(deletions, 'object')}` : verb}
          </Button>
        </div>
      </div>
    </>
  );
}

export default function BulkDialog(props: Props) {
  const { verb, applications, onClose } = props;
  const [job, setJob] = useState<Job>();
  return (
    <Dialog title={`${verb} ${counted(applications.length, 'Application')}`} onClose={onClose}>
      {job ? (
        <Running job={job} did={verb === 'Sync' ? 'Started' : 'Refreshed'} onClose={onClose} />
      ) : (
        <Choices {...props} onStart={setJob} />
      )}
    </Dialog>
  );
}
