import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { History, Undo2 } from 'lucide-react';
import { useId, useState } from 'react';
import { call } from '../../api/client';
import type { ActivityOutcome, Application, HistoryCommit, HistoryEntry, HistoryList } from '../../api/generated';
import { useCanOn } from '../../api/permissions';
import { Button } from '../../components/Button';
import { chips, Table } from '../../components/Data';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { outcomeLabel } from '../../domain/activity';
import { initiatorLabel, isAutomated, isDeleting, isOperating, refOf, sourcesOf } from '../../domain/application';
import { authorName, firstLine } from '../../domain/words';
import { RollbackDialog } from '../plan/RollbackDialog';
import { CommitLine } from './CommitLine';

function Commit({ commit }: { commit: HistoryCommit }) {
  return (
    <div>
      <p className="row">
        <Revision revision={commit.revision} repository={commit.repoURL} />
        <strong className="text" title={commit.message}>
          {firstLine(commit.message) || commit.chart}
        </strong>
        {chips(commit.tags)}
      </p>
      <small className="text">
        {commit.author ? (
          <>
            <bdi title={commit.author}>{authorName(commit.author)}</bdi> committed <Time value={commit.date} />
          </>
        ) : (
          commit.problem
        )}
      </small>
    </div>
  );
}

const commitsOf = ({ commits }: HistoryEntry) =>
  commits?.map((commit, index) => <Commit key={index} commit={commit} />);

export function useHistory(application: Application, enabled = true) {
  const [app, { status }] = [refOf(application), application];
  const { startedAt, phase } = status?.operationState ?? {};
  const flags = [isAutomated(application), isOperating(application), isDeleting(application)];
  return useQuery({
    queryKey: ['insight.History', app, status?.history?.at(-1)?.id, startedAt, phase, flags],
    queryFn: ({ signal }) => call('insight.History', app, signal),
    placeholderData: keepPreviousData,
    enabled,
  });
}

/** Under automated sync, a rollback is one that holds. */
export const obstacleOf = (application: Application, history: HistoryList) =>
  isAutomated(application) ? history.heldRollbackObstacle : history.rollbackObstacle;

export function EntryRollback(props: { application: Application; entry: HistoryEntry; onClose: () => void }) {
  return <RollbackDialog {...props}>{commitsOf(props.entry)}</RollbackDialog>;
}

/** A sync that is under way or has failed has no entry, and is shown above them. */
interface Row {
  outcome: ActivityOutcome;
  entry?: HistoryEntry;
}

function rowsOf({ items, unfinished }: HistoryList): Row[] {
  const ofEntry = (entry: HistoryEntry): Row => ({
    entry,
    outcome: {
      phase: 'Succeeded',
      kind: entry.isRollback ? 'Rollback' : 'Sync',
      at: entry.deployedAt ?? '',
      ...entry.initiatedBy,
    },
  });
  return [...(unfinished ? [{ outcome: unfinished }] : []), ...(items?.map(ofEntry) ?? [])];
}

function Result({ outcome }: Row) {
  return (
    <div>
      <Status value={outcome.phase} label={outcomeLabel(outcome)} />
      {outcome.termination?.username && (
        <small className="block">
          by <bdi>{outcome.termination.username}</bdi>
        </small>
      )}
    </div>
  );
}

export function HistoryTab({ application }: { application: Application }) {
  const [reasonId, canSync, query] = [useId(), useCanOn(application, 'sync'), useHistory(application)];
  const [target, setTarget] = useState<HistoryEntry>();
  const revision = ({ entry, outcome: { revisions } }: Row) =>
    entry ? (
      <div className="stack tight">{commitsOf(entry)}</div>
    ) : (
      <div>
        <p className="row">
          {revisions?.map((revision, index) => (
            <Revision key={index} revision={revision} repository={sourcesOf(application.spec)[index]?.repoURL} />
          ))}
        </p>
        <CommitLine app={refOf(application)} revision={revisions?.[0]} />
      </div>
    );
  return (
    <Loaded query={query}>
      {(history) => {
        if (!history.items?.length)
          return (
            <Empty icon={History} title="Nothing has been deployed yet">
              Each whole sync adds an entry here, to which you can roll back.
            </Empty>
          );
        const obstacle = obstacleOf(application, history);
        const rollBack = ({ entry }: Row) =>
          entry?.isCurrent ? (
            <span className="chip">Current</span>
          ) : (
            entry &&
            canSync && (
              <Button
                icon={Undo2}
                disabled={Boolean(obstacle)}
                aria-describedby={obstacle && reasonId}
                onClick={() => setTarget(entry)}
              >
                Roll back
              </Button>
            )
          );
        return (
          <>
            {canSync && obstacle && (
              <Notice tone="muted">
                <p id={reasonId} className="text">
                  <strong>Rollback is off:</strong> {obstacle}
                </p>
              </Notice>
            )}
            <Table
              label="History"
              rows={rowsOf(history)}
              keyOf={({ entry }) => String(entry?.id)}
              columns={[
                ['Revision', revision],
                ['Result', (row) => <Result {...row} />],
                ['When', ({ outcome }) => <Time value={outcome.at} />],
                ['Started by', ({ outcome }) => <bdi>{initiatorLabel(outcome)}</bdi>],
                ['Actions', rollBack],
              ]}
            />
            {target && <EntryRollback application={application} entry={target} onClose={() => setTarget(undefined)} />}
          </>
        );
      }}
    </Loaded>
  );
}
