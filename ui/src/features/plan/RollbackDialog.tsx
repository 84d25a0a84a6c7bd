import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { call } from '../../api/client';
import type { Application, HistoryEntry } from '../../api/generated';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { Loaded, Notice } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import { isAutomated, refOf } from '../../domain/application';
import { counted } from '../../domain/words';
import { confirmPlan, STEADY } from './confirmPlan';
import { deletionsOf } from './plan';
import { PlanView } from './PlanView';

interface Props {
  application: Application;
  entry: HistoryEntry;
  onClose: () => void;
  children: ReactNode;
}

export function RollbackDialog({ application, entry, onClose, children }: Props) {
  const app = refOf(application);
  const [prune, setPrune] = useState(false);
  // Automated sync would undo any other rollback at once. What the button says does not change while it is on screen.
  const [hold] = useState(isAutomated(application));
  const plan = useCall(
    'insight.SyncPlan',
    { ...app, historyId: entry.id, prune, hold },
    { ...STEADY, placeholderData: keepPreviousData },
  );
  const [deletions, isOutdated] = [deletionsOf(plan.data).length, plan.isPending || plan.isPlaceholderData];
  const deleting = deletions > 0 && `delete ${counted(deletions, 'object')}`;
  const verb = new Intl.ListFormat('en-GB').format(
    ['Roll back', hold && 'hold', deleting].flatMap((part) => part || []),
  );
  async function run() {
    const request = { ...app, id: entry.id, prune, plan: plan.data?.id };
    await confirmPlan(call(hold ? 'incident.Rollback' : 'application.Rollback', request), plan.refetch);
    toast(`The rollback of ${app.name} has started.`);
  }
  return (
    <ActionDialog
      title={`Roll back ${app.name}`}
      shape="large"
      verb={plan.error && !plan.data && !prune ? `${verb} without a plan` : verb}
      isDangerous={deletions > 0}
      isBlocked={isOutdated || (prune && !plan.data)}
      run={run}
      onClose={onClose}
    >
      {children}
      <p className="muted">No hooks run. Git is not changed, so the Application will be OutOfSync until Git follows.</p>
      {hold && (
        <Notice tone="held">
          Sync is automated, so the rollback is held: automated sync and self-heal stay off until the sources render
          something else, or someone resumes the Application.
        </Notice>
      )}
      <CheckField label="Prune" hint="Deletes what that revision does not declare." value={prune} onChange={setPrune} />
      <section className="stack" aria-label="Plan" aria-busy={isOutdated}>
        <Loaded query={plan}>
          {(data) => <PlanView plan={data} nothing="This rollback would change nothing." keptHeading="kept" />}
        </Loaded>
      </section>
    </ActionDialog>
  );
}
