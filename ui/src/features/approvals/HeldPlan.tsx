import { useQuery } from '@tanstack/react-query';
import { Check, X } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { ApprovalHeld } from '../../api/generated';
import { Button } from '../../components/Button';
import { ErrorNotice, Loading, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { initiatorLabel, pathOf } from '../../domain/application';
import { Lines } from '../plan/Lines';
import { Changes } from '../plan/PlanView';
import { ApproveDialog, DeclineDialog } from './dialogs';

/** How soon to ask again while the server cannot show the plan that the controller holds. */
const PROBLEM_RETRY_MS = 3000;

export function HeldPlan({ brief }: { brief: ApprovalHeld }) {
  const { name, appNamespace, isApproved } = brief;
  const query = useQuery({
    queryKey: ['approval.Get', name, appNamespace, brief.digest, brief.revisions, brief.plan],
    queryFn: ({ signal }) => call('approval.Get', { name, appNamespace }, signal),
    initialData: brief.changes?.length ? brief : undefined,
    gcTime: 0,
    staleTime: Infinity,
    refetchInterval: ({ state }) => Boolean(state.data?.problem) && PROBLEM_RETRY_MS,
  });
  const [open, setOpen] = useState<{ Dialog: typeof ApproveDialog; held: ApprovalHeld }>();
  const held = query.data;
  async function showAnew() {
    const { data } = await query.refetch();
    setOpen((before) => before && data && { ...before, held: data });
  }
  const { revisions, initiatedBy } = held ?? brief;
  return (
    <section className="card stack edge-held" aria-label={`Held plan of ${name}`}>
      <div className="row">
        <div className="grow">
          <h2 className="text">
            <Link href={pathOf(brief)}>{name}</Link>
          </h2>
          <p className="muted text">
            {brief.isDeletion ? 'Its deletion' : 'A sync'}
            {revisions?.map((revision, index) => (
              <span key={index}>
                {' '}
                to <Revision revision={revision} />
              </span>
            ))}{' '}
            in the project {brief.project}
            {initiatedBy && `, started by ${initiatorLabel(initiatedBy)}`}
            {brief.since && (
              <>
                , held <Time value={brief.since} />
              </>
            )}
          </p>
        </div>
        {!isApproved && brief.canDecline && (
          <Button icon={X} onClick={() => setOpen({ Dialog: DeclineDialog, held: held ?? brief })}>
            Decline
          </Button>
        )}
        {isApproved ? (
          <Status value="Succeeded" label="Approved" />
        ) : brief.canApprove ? (
          <Button
            tone="primary"
            icon={Check}
            disabled={!held?.plan}
            onClick={() => held && setOpen({ Dialog: ApproveDialog, held })}
          >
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
        <>
          {held.following?.length ? (
            <p>The held changes keep the others waiting, so an approval sets off all of these.</p>
          ) : null}
          <Changes changes={[...held.changes, ...(held.following ?? [])]} effects={held.effects} isReview />
        </>
      ) : query.isPending ? (
        <Loading />
      ) : (
        <Lines lines={(held ?? brief).summary} />
      )}
      <small className="text">
        Plan <code>{(held ?? brief).digest}</code>
      </small>
      {open && <open.Dialog held={open.held} showAnew={showAnew} onClose={() => setOpen(undefined)} />}
    </section>
  );
}
