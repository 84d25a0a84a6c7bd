import { useState } from 'react';
import { call } from '../../api/client';
import type { Application } from '../../api/generated';
import { ActionDialog } from '../../components/Dialog';
import { Notice } from '../../components/Notice';
import { Time } from '../../components/Time';
import { initiatorLabel, refOf, revisionsOf, shortRevision } from '../../domain/application';

/** Ends the sync that ran when it was opened, and no later one. */
export function TerminateDialog({ application, onClose }: { application: Application; onClose: () => void }) {
  const [app, current] = [refOf(application), application.status?.operationState];
  const [shown] = useState(current);
  const hasEnded = current?.startedAt !== shown?.startedAt || current?.phase !== 'Running';
  const revisions = revisionsOf(shown?.syncResult).map(shortRevision).join(', ');
  return (
    <ActionDialog
      title={`Terminate the sync of ${app.name}`}
      verb="Terminate"
      isDangerous
      isBlocked={hasEnded}
      run={() => call('application.TerminateOperation', { ...app, startedAt: shown?.startedAt })}
      onClose={onClose}
    >
      <p className="text">
        This is the sync {revisions && `to ${revisions} `}that {initiatorLabel(shown?.operation?.initiatedBy)} started{' '}
        <Time value={shown?.startedAt} />.
      </p>
      {hasEnded ? (
        <Notice tone="muted">That sync no longer runs, so there is nothing to terminate.</Notice>
      ) : (
        <p>It stops where it is, and its running hooks are deleted. What it has applied so far stays.</p>
      )}
    </ActionDialog>
  );
}
