import { useQuery } from '@tanstack/react-query';
import { Check } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { ApprovalHeld } from '../../api/generated';
import { reload } from '../../api/queries';
import { Button } from '../../components/Button';
import { ActionDialog } from '../../components/Dialog';
import { ErrorNotice, Loading, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { toast } from '../../components/Toasts';
import { pathOf } from '../../domain/application';
import { counted } from '../../domain/words';
import { deletionCount } from '../plan/plan';
import { Changes } from '../plan/PlanView';

function Summary({ lines }: { lines?: string[] }) {
  return (
    <ul className="bullets">
      {lines?.map((line, index) => (
        <li key={index} className="text">
          {line}
        </li>
      ))}
    </ul>
  );
}

/** Approves the plan that it was opened with. The server refuses if another is held by then. */
function ApproveDialog({ held, onClose }: { held: ApprovalHeld; onClose: () => void }) {
  const { name, appNamespace, digest } = held;
  const deletions = deletionCount(held.changes);
  async function run() {
    await call('approval.Approve', { name, appNamespace, digest });
    toast(`The plan of ${name} is approved.`);
    await reload('approval.List');
  }
  return (
    <ActionDialog
      title={`Approve the plan of ${name}`}
      verb={deletions > 0 ? `Approve ${counted(deletions, 'deletion')}` : 'Approve'}
      isDangerous={deletions > 0}
      run={run}
      onClose={onClose}
    >
      <p>Exactly these changes go ahead at once, and your name is recorded with them.</p>
      <Summary lines={held.summary} />
      <small className="text">
        Plan <code>{digest}</code>
      </small>
    </ActionDialog>
  );
}

export function HeldPlan({ brief }: { brief: ApprovalHeld }) {
  const { name, appNamespace, isApproved } = brief;
  const query = useQuery({
    queryKey: ['approval.Get', name, appNamespace, brief.digest],
    queryFn: ({ signal }) => call('approval.Get', { name, appNamespace }, signal),
    initialData: brief.changes?.length ? brief : undefined,
    gcTime: 0,
    staleTime: Infinity,
  });
  const [approving, setApproving] = useState<ApprovalHeld>();
  const held = query.data;
  return (
    <section className="card stack edge-held" aria-label={`Held plan of ${name}`}>
      <div className="row">
        <div className="grow">
          <h2 className="text">
            <Link href={pathOf(brief)}>{name}</Link>
          </h2>
          <p className="muted text">
            {brief.isDeletion ? 'Its deletion' : 'A sync'}
            {brief.revisions?.map((revision, index) => (
              <span key={index}>
                {' '}
                to <Revision revision={revision} />
              </span>
            ))}{' '}
            in the project {brief.project}
            {brief.since && (
              <>
                , held <Time value={brief.since} />
              </>
            )}
          </p>
        </div>
        {isApproved ? (
          <Status value="Succeeded" label="Approved" />
        ) : brief.canApprove ? (
          <Button tone="primary" icon={Check} disabled={!held} onClick={() => setApproving(held)}>
            Approve
          </Button>
        ) : (
          <span className="muted">Waits for someone with the right to approve</span>
        )}
      </div>
      {!isApproved && <ErrorNotice error={query.error} retry={query.refetch} />}
      {held?.problem && (
        <Notice tone="warn">
          <p className="text">{held.problem}</p>
        </Notice>
      )}
      {held?.changes?.length ? (
        <Changes changes={held.changes} isReview />
      ) : query.isFetching ? (
        <Loading />
      ) : (
        <Summary lines={(held ?? brief).summary} />
      )}
      <small className="text">
        Plan <code>{(held ?? brief).digest}</code>
      </small>
      {approving && <ApproveDialog held={approving} onClose={() => setApproving(undefined)} />}
    </section>
  );
}
