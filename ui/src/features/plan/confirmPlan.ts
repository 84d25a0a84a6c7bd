import type { UseQueryResult } from '@tanstack/react-query';
import type { PreviewPlan } from '../../api/generated';
import { isSamePlan } from './plan';

/** A plan on screen changes only when the user changes a choice, or presses the button and is told so. */
export const STEADY = { staleTime: Infinity, gcTime: 0 };

/** Plans again just before acting, and fails if that is not what the user has read. */
export async function confirmPlan(query: UseQueryResult<PreviewPlan>): Promise<void> {
  const shown = query.data;
  // A failure to plan is on screen, and the user has chosen to go on without a plan.
  if (!shown) return;
  const { data } = await query.refetch({ throwOnError: true });
  if (data && !isSamePlan(shown, data))
    throw new Error('The plan has changed since it was shown. Read it again, then confirm.');
}
