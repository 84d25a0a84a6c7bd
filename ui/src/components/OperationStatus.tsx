import type { Application } from '../api/generated';
import { awaitsApproval, isDeleting } from '../domain/application';
import { Status } from './Status';

/** What the Application is doing, or how its last operation ended. */
export function OperationStatus({ application }: { application: Application }) {
  const phase = application.status?.operationState?.phase;
  if (awaitsApproval(application)) return <Status value="Awaiting approval" />;
  if (isDeleting(application)) return <Status value="Deleting" />;
  if (phase) return <Status value={phase} />;
  return application.operation ? <Status value="Pending" /> : <Status value="None" label="Never synced" />;
}
