import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { call } from '../../api/client';
import type { Application, HistoryEntry } from '../../api/generated';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { Loaded, Notice } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import { refOf, revisionsOf, sourcesOf } from '../../domain/application';
import { changesBetween } from '../../domain/changes';
import { counted } from '../../domain/words';
import { confirmPlan, STEADY } from './confirmPlan';
import { deletionCount, syncRequest } from './plan';
import { PlanView } from './PlanView';

interface Props {
  application: Application;
  entry: HistoryEntry;
  onClose: () => void;
  children: ReactNode;
}

export function RollbackDialog({ application, entry, onClose, children }: Props) {
  const [app, { spec }] = [refOf(application), application];
  const [prune, setPrune] = useState(false);
  // A rollback uses the entry's own sources, and the server plans only with the present ones.
  const settings = (holder: HistoryEntry | typeof spec) =>
    Object.fromEntries(sourcesOf(holder).map((source, index) => [index, { ...source, targetRevision: '' }]));
  const canPlan = changesBetween(settings(entry), settings(spec)).length === 0;
  const choices = {
    revisions: revisionsOf(entry),
    prune,
    dryRun: false,
    applyOnly: true,
    force: false,
    options: spec.syncPolicy?.syncOptions ?? [],
  };
  const plan = useCall('insight.SyncPlan', syncRequest(app, Boolean(spec.sources?.length), choices), {
    ...STEADY,
    placeholderData: keepPreviousData,
    enabled: canPlan,
  });
  const [deletions, isOutdated] = [
    deletionCount(plan.data?.changes),
    canPlan && (plan.isPending || plan.isPlaceholderData),
  ];
  async function run() {
    await confirmPlan(plan);
    await call('application.Rollback', { ...app, id: entry.id, prune });
    toast(`The rollback of ${app.name} has started.`);
  }
  return (
    <ActionDialog
      title={`Roll back ${app.name}`}
      shape="large"
      verb={deletions > 0 ? `Roll back and delete ${counted(deletions, 'object')}` : 'Roll back'}
      isDangerous={deletions > 0}
      isBlocked={isOutdated}
      run={run}
      onClose={onClose}
    >
      {children}
      <p className="muted">No hooks run. Git is not changed, so the Application will be OutOfSync until Git follows.</p>
      <CheckField label="Prune" hint="Deletes what that revision does not declare." value={prune} onChange={setPrune} />
      <section className="stack" aria-label="Plan" aria-busy={isOutdated}>
        {canPlan ? (
          <Loaded query={plan}>
            {(data) => <PlanView plan={data} nothing="This rollback would change nothing." keptHeading="kept" />}
          </Loaded>
        ) : (
          <Notice tone="warn">
            That entry was deployed with other source settings, which the rollback uses again. Its plan cannot be shown.
          </Notice>
        )}
      </section>
    </ActionDialog>
  );
}
