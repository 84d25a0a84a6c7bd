import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { History, Undo2 } from 'lucide-react';
import { useId, useState } from 'react';
import { call } from '../../api/client';
import type { Application, HistoryCommit, HistoryEntry } from '../../api/generated';
import { useCanOn } from '../../api/permissions';
import { Button } from '../../components/Button';
import { chips, Table } from '../../components/Data';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { Time } from '../../components/Time';
import { initiatorLabel, isAutomated, isOperating, refOf } from '../../domain/application';
import { authorName, firstLine } from '../../domain/words';
import { RollbackDialog } from '../plan/RollbackDialog';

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

export function HistoryTab({ application }: { application: Application }) {
  const [app, reasonId, canSync] = [refOf(application), useId(), useCanOn(application, 'sync')];
  const state = [application.status?.history?.at(-1)?.id, isAutomated(application), isOperating(application)];
  const query = useQuery({
    queryKey: ['insight.History', app, state],
    queryFn: ({ signal }) => call('insight.History', app, signal),
    placeholderData: keepPreviousData,
  });
  const [target, setTarget] = useState<HistoryEntry>();
  return (
    <Loaded query={query}>
      {({ items, rollbackObstacle }) => {
        if (!items?.length)
          return (
            <Empty icon={History} title="Nothing has been deployed yet">
              Each whole sync adds an entry here, to which you can roll back.
            </Empty>
          );
        const rollBack = (entry: HistoryEntry) =>
          entry === items[0] ? (
            <span className="chip">Latest</span>
          ) : (
            canSync && (
              <Button
                icon={Undo2}
                disabled={Boolean(rollbackObstacle)}
                aria-describedby={rollbackObstacle && reasonId}
                onClick={() => setTarget(entry)}
              >
                Roll back
              </Button>
            )
          );
        return (
          <>
            {canSync && rollbackObstacle && (
              <Notice tone="muted">
                <p id={reasonId} className="text">
                  <strong>Rollback is off:</strong> {rollbackObstacle}
                </p>
              </Notice>
            )}
            <Table
              label="History"
              rows={items}
              keyOf={({ id }) => String(id)}
              columns={[
                [
                  'Revision',
                  ({ commits }) => (
                    <div className="stack tight">
                      {commits?.map((commit, index) => (
                        <Commit key={index} commit={commit} />
                      ))}
                    </div>
                  ),
                ],
                ['Deployed', ({ deployedAt }) => <Time value={deployedAt} />],
                ['By', ({ initiatedBy }) => <bdi>{initiatorLabel(initiatedBy)}</bdi>],
                ['Actions', rollBack],
              ]}
            />
            {target && (
              <RollbackDialog application={application} entry={target} onClose={() => setTarget(undefined)}>
                {target.commits?.map((commit, index) => (
                  <Commit key={index} commit={commit} />
                ))}
              </RollbackDialog>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
