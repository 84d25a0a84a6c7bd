import { keepPreviousData } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../../api/client';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { RadioField } from '../../components/Field';
import { Loaded, Notice } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import type { AppRef } from '../../domain/application';
import { counted } from '../../domain/words';
import { confirmPlan, STEADY } from './confirmPlan';
import { deletionsOf, isDenied } from './plan';
import { PlanView } from './PlanView';

const MODES = [
  ['foreground', 'Foreground', 'Deletes its objects, and waits until each one’s dependants are gone.'],
  ['background', 'Background', 'Deletes its objects, and does not wait for dependants such as Pods.'],
  ['orphan', 'Non-cascading', 'Deletes only the Application. Its objects keep running.'],
] as const;

export function DeleteDialog({ app, onClose }: { app: AppRef; onClose: () => void }) {
  const [mode, setMode] = useState<(typeof MODES)[number][0]>('foreground');
  const request = mode === 'orphan' ? { ...app, cascade: false } : { ...app, cascade: true, propagationPolicy: mode };
  const plan = useCall('insight.DeletionPlan', request, { ...STEADY, placeholderData: keepPreviousData });
  const [parent, isOutdated] = [plan.data?.parent, plan.isPending || plan.isPlaceholderData];
  const isRefused = plan.data && !isOutdated && (!plan.data.id || isDenied(plan.data));
  const deletions = deletionsOf(plan.data).length;
  async function run() {
    await confirmPlan(call('application.Delete', { ...request, plan: plan.data?.id }), plan.refetch);
    toast(`The deletion of ${app.name} has begun.`);
  }
  return (
    <ActionDialog
      title={`Delete the Application ${app.name}`}
      shape="large"
      verb={deletions > 0 ? `Delete it and ${counted(deletions, 'object')}` : 'Delete'}
      isDangerous
      isBlocked={isOutdated || !plan.data || isRefused}
      typedName={app.name}
      run={run}
      onClose={onClose}
    >
      {parent && (
        <Notice tone="warn">
          <p className="text">
            <strong>
              This is a child of the {parent.kind} {parent.name}
            </strong>
            , which will create it again while it still declares it. To remove it for good, take it out of the parent’s
            source.
          </p>
        </Notice>
      )}
      <RadioField label="How to delete" options={MODES} value={mode} onChange={setMode} />
      {isRefused && mode !== 'orphan' && (
        <Notice tone="muted">It cannot be deleted with its objects now. A non-cascading deletion leaves them.</Notice>
      )}
      <section className="stack" aria-label="Plan" aria-busy={isOutdated}>
        <Loaded query={plan}>
          {(data) => (
            <PlanView
              plan={data}
              nothing="No object in the cluster will be deleted."
              keptHeading={mode === 'orphan' ? 'left running' : 'protected, and kept'}
            />
          )}
        </Loaded>
      </section>
    </ActionDialog>
  );
}
