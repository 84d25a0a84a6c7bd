import { keepPreviousData } from '@tanstack/react-query';
import { call } from '../../api/client';
import type { ApplicationResourceDeleteRequest } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Loaded } from '../../components/Notice';
import { confirmPlan, STEADY } from './confirmPlan';
import { Effects } from './Effects';
import { isDenied } from './plan';

/** The deletion of one live object, bound to what it is shown to take with it. */
export function useObjectDeletion(request: ApplicationResourceDeleteRequest) {
  const plan = useCall('insight.ObjectDeletionPlan', request, { ...STEADY, placeholderData: keepPreviousData });
  return {
    plan,
    isBlocked: !plan.data?.id || plan.isPlaceholderData || isDenied(plan.data),
    run: () => confirmPlan(call('application.DeleteResource', { ...request, plan: plan.data?.id }), plan.refetch),
  };
}

export function ObjectDeletion({ deletion: { plan } }: { deletion: ReturnType<typeof useObjectDeletion> }) {
  return <Loaded query={plan}>{({ effects }) => <Effects effects={effects} />}</Loaded>;
}
