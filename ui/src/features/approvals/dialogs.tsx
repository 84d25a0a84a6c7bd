import { call } from '../../api/client';
import type { ApprovalHeld } from '../../api/generated';
import { reload } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { Notice } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import { counted } from '../../domain/words';
import { confirmPlan } from '../plan/confirmPlan';
import { Lines } from '../plan/Lines';
import { deletionsOf } from '../plan/plan';

interface Props {
  /** The plan that the dialog shows. The server refuses if it holds another by the time the button is pressed. */
  held: ApprovalHeld;
  showAnew: () => Promise<unknown>;
  onClose: () => void;
}

export function ApproveDialog({ held, showAnew, onClose }: Props) {
  const { name, appNamespace, digest, plan, changes = [], following = [], effects } = held;
  const deletions = deletionsOf({ changes: [...changes, ...following], effects }).length;
  async function run() {
    await confirmPlan(call('approval.Approve', { name, appNamespace, digest, plan }), showAnew);
    toast(`The plan of ${name} is approved.`);
    await reload('approval.List');
  }
  return (
    <ActionDialog
      title={`Approve the plan of ${name}`}
      verb={deletions > 0 ? `Approve ${counted(deletions, 'deletion')}` : 'Approve'}
      isDangerous={deletions > 0}
      isBlocked={!plan}
      run={run}
      onClose={onClose}
    >
      {held.problem && <Notice tone="warn">{held.problem}</Notice>}
      <p>All of these changes go ahead, and your name is recorded with them.</p>
      <Lines lines={held.summary} />
      <small className="text">
        Plan <code>{digest}</code>
      </small>
    </ActionDialog>
  );
}

export function DeclineDialog({ held, showAnew, onClose }: Props) {
  const { name, appNamespace, digest, isDeletion } = held;
  async function run() {
    await confirmPlan(call('approval.Decline', { name, appNamespace, digest }), showAnew);
    toast(`The plan of ${name} is declined.`);
    await reload('approval.List');
  }
  return (
    <ActionDialog
      title={`Decline the plan of ${name}`}
      verb={isDeletion ? 'Decline and keep the objects' : 'Decline'}
      run={run}
      onClose={onClose}
    >
      {isDeletion ? (
        <p>
          Kubernetes cannot take a deletion back, so the Application itself goes. The objects that it still has keep
          running, and no further delete hook runs.
        </p>
      ) : (
        <p>
          The sync is terminated in your name. What it has applied so far stays.
          {held.initiatedBy?.automated && ' Automated sync asks again after the next commit that still needs this.'}
        </p>
      )}
      <p>These changes are not made:</p>
      <Lines lines={held.summary} />
    </ActionDialog>
  );
}
