import type { Activity, ActivityOutcome, ActivityTermination, Application } from '../api/generated';

const KINDS: Record<string, string> = {
  PartialSync: 'partial sync',
  SelfHeal: 'self-heal',
  Rollback: 'rollback',
  DryRun: 'dry run',
};

export const kindLabel = (kind?: string) => KINDS[kind ?? ''] ?? 'sync';

/** Until the server's `activity` is there, the status tells what it can. A dry run says nothing of the Application. */
export function lastOperationOf({ status }: Application, activity?: Activity): ActivityOutcome | undefined {
  if (activity) return activity.lastOperation;
  const state = status?.operationState;
  if (!state || state.operation.sync?.dryRun) return undefined;
  return {
    phase: state.phase,
    kind: 'Sync',
    at: state.finishedAt ?? state.startedAt ?? '',
    ...state.operation.initiatedBy,
  };
}

/** Whether an operation is requested, and the controller has not begun it. */
export const isRequested = ({ operation, status }: Application) =>
  operation !== undefined && !['Running', 'Terminating'].includes(status?.operationState?.phase ?? '');

export function outcomeLabel({ phase, kind, termination }: ActivityOutcome): string {
  if (termination) return termination.isTimeout ? 'Timed out' : 'Terminated';
  if (kind === 'DryRun') return phase === 'Running' ? 'Dry run' : phase;
  if (kind !== 'Rollback') return phase;
  if (phase === 'Succeeded') return 'Rolled back';
  return phase === 'Running' ? 'Rolling back' : phase === 'Terminating' ? phase : 'Rollback failed';
}

export const terminatorLabel = ({ username, isTimeout }: ActivityTermination) =>
  isTimeout ? 'the sync timeout' : username || 'someone unknown';

export const hasFailed = (outcome?: ActivityOutcome) => outcome?.phase === 'Failed' || outcome?.phase === 'Error';

const ROLLBACKS: Record<string, string> = {
  Due: 'Rollback due',
  Running: 'Rolling back',
  Succeeded: 'Rollback held',
  Failed: 'Rollback failed',
  Impossible: 'No rollback possible',
};

export const rollbackLabel = (phase: string) => ROLLBACKS[phase] ?? phase;
