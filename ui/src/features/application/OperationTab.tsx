import { useQuery } from '@tanstack/react-query';
import { CircleDashed } from 'lucide-react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { Activity, Application, OperationState } from '../../api/generated';
import { Card, chips, Facts, useFirst } from '../../components/Data';
import { useUrlParams } from '../../components/hooks';
import { Empty, Loaded, Loading, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { Status, toneOf } from '../../components/Status';
import { Time } from '../../components/Time';
import { kindLabel, outcomeLabel, terminatorLabel } from '../../domain/activity';
import { APPROVAL_PENDING, initiatorLabel, isDeleting, refOf, revisionsOf, sourcesOf } from '../../domain/application';
import { keyOf } from '../../domain/objects';
import { duration } from '../../domain/words';
import { HeldPlan } from '../approvals/HeldPlan';
import { ObjectLabel } from '../plan/PlanView';
import { timelineOf, type Stage } from './timeline';
import type { Item } from './tree';

type Items = ReadonlyMap<string, Item>;

function undeclaredLabel(steps: Stage['steps']): string {
  if (steps.every(({ state }) => state.startsWith('Prune'))) return ', pruning';
  return steps.every(({ kind }) => kind === 'Namespace') ? ', the namespace' : '';
}

function StageView({ stage: { phase, wave, state, steps }, items }: { stage: Stage; items: Items }) {
  const { hrefWith } = useUrlParams();
  const [shown, more] = useFirst(steps, 50);
  return (
    <li className={`stage ${toneOf(state)}`}>
      <h3>
        {phase}
        {wave !== undefined ? `, wave ${wave}` : undeclaredLabel(steps)} <Status value={state} />
      </h3>
      <ul>
        {shown.map((step, index) => (
          <li key={index}>
            <Status value={step.state} />
            <span>
              {items.has(keyOf(step)) ? (
                <Link className="plain" href={hrefWith({ node: keyOf(step) })}>
                  <ObjectLabel object={step} />
                </Link>
              ) : (
                <ObjectLabel object={step} />
              )}{' '}
              {step.isHook && <span className="chip">hook</span>}
            </span>
            <small className="text">{step.message}</small>
          </li>
        ))}
      </ul>
      {more}
    </li>
  );
}

function Timeline({ application, state, items }: { application: Application; state: OperationState; items: Items }) {
  const app = refOf(application);
  const revisions = revisionsOf(state.syncResult);
  const query = useQuery({
    queryKey: ['insight.SyncTasks', app, state.startedAt, revisions],
    queryFn: () => call('insight.SyncTasks', app),
    staleTime: 60_000,
    enabled: state.syncResult !== undefined,
  });
  const differing = application.status?.resources?.filter(({ status }) => status === 'OutOfSync');
  const stages = timelineOf(state, query.data?.items ?? [], differing);
  if (query.isLoading) return <Loading />;
  return (
    stages.length > 0 && (
      <ol className="timeline card" aria-label="Timeline">
        {stages.map((stage) => (
          <StageView key={`${stage.phase} ${stage.wave}`} stage={stage} items={items} />
        ))}
      </ol>
    )
  );
}

/** `waiting` is the condition's message, which changes with the plan. */
function Held({ application, waiting }: { application: Application; waiting: string }) {
  const app = refOf(application);
  const query = useQuery({
    queryKey: ['approval.Get', app, waiting],
    queryFn: ({ signal }) => call('approval.Get', app, signal),
    gcTime: 0,
    staleTime: Infinity,
  });
  return <Loaded query={query}>{(held) => <HeldPlan key={held.digest} brief={held} />}</Loaded>;
}

interface Props {
  application: Application;
  activity?: Activity;
  items: Items;
}

export function OperationTab(props: Props) {
  const { application, activity } = props;
  return (
    <>
      {isDeleting(application) && (
        <Card title="Deletion" action={<Status value="Deleting" />}>
          <Facts
            facts={[
              ['Started by', activity?.deletedBy],
              ['Started', <Time value={application.metadata.deletionTimestamp} />],
            ]}
          />
        </Card>
      )}
      <LastOperation {...props} />
    </>
  );
}

function LastOperation({ application, activity, items }: Props) {
  const state = application.status?.operationState;
  const waiting = application.status?.conditions?.find(({ type }) => type === APPROVAL_PENDING)?.message;
  const held = waiting && <Held application={application} waiting={waiting} />;
  if (!state)
    return (
      held ||
      (application.operation ? (
        <Loading>The sync is about to begin…</Loading>
      ) : (
        <Empty icon={CircleDashed} title="No sync has run yet" />
      ))
    );

  const { sync, initiatedBy } = state.operation ?? {};
  const last = activity?.lastOperation;
  const own = sync?.dryRun ? undefined : last;
  const kind = kindLabel(sync?.dryRun ? 'DryRun' : own?.kind);
  const flags = [
    sync?.prune && 'Prune',
    sync?.dryRun && 'Dry Run',
    sync?.syncStrategy?.apply && 'Apply Only',
    (sync?.syncStrategy?.apply ?? sync?.syncStrategy?.hook)?.force && 'Force',
    sync?.resources?.length && 'Chosen resources',
  ];
  const revisions = revisionsOf(state.syncResult ?? sync).map((revision, index) => (
    <Revision key={index} revision={revision} repository={sourcesOf(application.spec)[index]?.repoURL} />
  ));
  return (
    <>
      {held}
      {sync?.dryRun && last && last.kind !== 'DryRun' && (
        <Notice tone="muted">
          <p>
            A dry run changes nothing. The last {kindLabel(last.kind)}, <Time value={last.at} />:{' '}
            <Status value={last.phase} label={outcomeLabel(last)} />
          </p>
        </Notice>
      )}
      <div className="operation">
        <Card
          title={kind.charAt(0).toUpperCase() + kind.slice(1)}
          action={<Status value={state.phase} label={own && outcomeLabel(own)} />}
        >
          {!held && <p className="text">{state.message}</p>}
          <Facts
            facts={[
              ['Revision', revisions.length > 0 && <span className="row">{revisions}</span>],
              ['Started by', initiatorLabel(initiatedBy)],
              ['Started', <Time value={state.startedAt} />],
              ['Terminated by', own?.termination && terminatorLabel(own.termination)],
              ['Took', state.finishedAt && duration(Date.parse(state.finishedAt) - Date.parse(state.startedAt ?? ''))],
              ['Retries', state.retryCount],
              ['With', chips([...flags, ...(sync?.syncOptions ?? [])].filter((flag) => typeof flag === 'string'))],
            ]}
          />
        </Card>
        <Timeline application={application} state={state} items={items} />
      </div>
    </>
  );
}
