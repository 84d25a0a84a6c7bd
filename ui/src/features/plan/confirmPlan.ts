import { hasStatus } from '../../api/error';

/** A plan on screen changes only when the user changes a choice, or presses the button and is told so. */
export const STEADY = { staleTime: Infinity, gcTime: 0 };

/** Awaits a request that names the plan on screen. If the server has another by now, that is shown in its place. */
export async function confirmPlan(request: Promise<unknown>, showAnew: () => Promise<unknown>): Promise<void> {
  try {
    await request;
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    await showAnew();
    throw new Error('The plan has changed since it was shown, so nothing was done. Read it again, then confirm.', {
      cause: error,
    });
  }
}
