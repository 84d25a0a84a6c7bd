import type { Activity, Application } from '../api/generated';
import { isRequested, lastOperationOf, outcomeLabel, rollbackLabel } from '../domain/activity';
import { awaitsApproval, isDeleting } from '../domain/application';
import { Status } from './Status';

/** What the Application is doing, or how its last sync ended. */
export function OperationStatus({ application, activity }: { application: Application; activity?: Activity }) {
  const last = lastOperationOf(application, activity);
  if (awaitsApproval(application)) return <Status value="Awaiting approval" />;
  if (isDeleting(application)) return <Status value="Deleting" />;
  if (isRequested(application)) return <Status value="Pending" />;
  if (last) return <Status value={last.phase} label={outcomeLabel(last)} />;
  return <Status value="None" label={activity || !application.status?.operationState ? 'Never synced' : 'Dry run'} />;
}

/** What a person or a bad release has done to automated sync. */
export function Holds({ activity }: { activity?: Activity }) {
  return (
    <>
      {activity?.pause && <Status value="Paused" />}
      {activity?.rollback && <Status value="Rollback" label={rollbackLabel(activity.rollback.phase)} />}
    </>
  );
}
