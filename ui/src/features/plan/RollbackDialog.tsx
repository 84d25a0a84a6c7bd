import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { call } from '../../api/client';
import type { Application, HistoryEntry } from '../../api/generated';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { Loaded } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import { refOf } from '../../domain/application';
import { counted } from '../../domain/words';
import { confirmPlan, STEADY } from './confirmPlan';
import { deletionCount } from './plan';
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
  const plan = useCall(
    'insight.SyncPlan',
    { ...app, historyId: entry.id, prune },
    { ...STEADY, placeholderData: keepPreviousData },
  );
  const [deletions, isOutdated] = [deletionCount(plan.data?.changes), plan.isPending || plan.isPlaceholderData];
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
        <Loaded query={plan}>
          {(data) => <PlanView plan={data} nothing="This rollback would change nothing." keptHeading="kept" />}
        </Loaded>
      </section>
    </ActionDialog>
  );
}
