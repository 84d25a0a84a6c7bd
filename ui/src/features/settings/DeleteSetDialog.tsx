import { useLocation } from 'wouter';
import { call } from '../../api/client';
import { hasStatus } from '../../api/error';
import type { ApplicationSet } from '../../api/generated';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { Loaded } from '../../components/Notice';
import { STEADY } from '../plan/confirmPlan';
import { isRefused, SetPlanView } from './SetPlanView';

export function DeleteSetDialog({ set: { metadata }, onClose }: { set: ApplicationSet; onClose: () => void }) {
  const [, navigate] = useLocation();
  const named = { name: metadata.name, appsetNamespace: metadata.namespace };
  const plan = useCall('applicationset.DeletionPlan', named, STEADY);
  async function run() {
    await call('applicationset.Delete', { ...named, plan: plan.data?.id }).catch(async (error: unknown) => {
      if (hasStatus(error, 409)) await plan.refetch();
      throw error;
    });
    navigate('/settings/applicationsets');
  }
  return (
    <ActionDialog
      title={`Delete the ApplicationSet ${metadata.name}`}
      shape="large"
      verb="Delete"
      isDangerous
      isBlocked={!plan.isSuccess || isRefused(plan.data)}
      typedName={metadata.name}
      run={run}
      onClose={onClose}
    >
      <section className="stack" aria-label="Plan" aria-busy={plan.isFetching}>
        <Loaded query={plan}>{(data) => <SetPlanView plan={data} />}</Loaded>
      </section>
    </ActionDialog>
  );
}
