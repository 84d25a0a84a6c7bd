import { useMutation } from '@tanstack/react-query';
import { Pause, Play, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { call } from '../../api/client';
import type { Activity, ActivityPause, ActivityRollback, Application, HistoryEntry } from '../../api/generated';
import { useCanOn } from '../../api/permissions';
import { Button } from '../../components/Button';
import { ActionDialog } from '../../components/Dialog';
import { SelectField, TextField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toastError } from '../../components/Toasts';
import { hasFailed } from '../../domain/activity';
import { healthOf, isAutomated, isDeleting, refOf, revisionsOf, shortRevision } from '../../domain/application';
import { EntryRollback, obstacleOf, useHistory } from './HistoryTab';

interface Props {
  application: Application;
  activity?: Activity;
}

const DURATIONS = [
  ['30m', '30 minutes'],
  ['2h', '2 hours'],
  ['8h', '8 hours'],
  ['24h', '1 day'],
  ['168h', '1 week'],
  ['', 'Until it is resumed'],
] as const;

const moment = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  timeZoneName: 'short',
});

const short = (revisions: string[] = []) => revisions.map(shortRevision).join(', ');

function PauseDialog({ application, onClose }: { application: Application; onClose: () => void }) {
  const app = refOf(application);
  const [[duration, setDuration], [reason, setReason]] = [useState('2h'), useState('')];
  return (
    <ActionDialog
      title={`Pause ${app.name}`}
      verb="Pause"
      run={() => call('incident.Pause', { ...app, duration, reason: reason.trim() })}
      onClose={onClose}
    >
      <p>
        Automated sync, self-heal and automatic rollback stop. Manual syncs go on. When the pause ends, the Application
        catches up at once.
      </p>
      <SelectField label="Duration" options={DURATIONS} value={duration} onChange={setDuration} />
      <TextField
        label="Reason"
        hint="Shown to all who can see the Application."
        value={reason}
        onChange={setReason}
        takesFocus
      />
    </ActionDialog>
  );
}

/** The buttons of the page's head. The way back is offered there only while something is wrong. */
export function IncidentActions({ application, activity }: Props) {
  const canAct = useCanOn(application, 'sync') && !isDeleting(application) && activity !== undefined;
  const isTroubled = healthOf(application) === 'Degraded' || hasFailed(activity?.lastOperation);
  const isOffered = canAct && isTroubled && Boolean(application.status?.history?.length);
  const history = useHistory(application, isOffered).data;
  const previous =
    isOffered && history && !obstacleOf(application, history) && history.items?.find((one) => one.isPrevious);
  // The dialogs outlast their buttons, which go as soon as the Application changes.
  const [[target, setTarget], [isPausing, setPausing]] = [useState<HistoryEntry>(), useState(false)];
  return (
    <>
      {previous && (
        <Button icon={Undo2} aria-haspopup="dialog" onClick={() => setTarget(previous)}>
          Roll back to {short(revisionsOf(previous))}
        </Button>
      )}
      {canAct && isAutomated(application) && !activity.pause && (
        <Button icon={Pause} aria-haspopup="dialog" onClick={() => setPausing(true)}>
          Pause
        </Button>
      )}
      {target && <EntryRollback application={application} entry={target} onClose={() => setTarget(undefined)} />}
      {isPausing && <PauseDialog application={application} onClose={() => setPausing(false)} />}
    </>
  );
}

function PauseBanner({ application, pause }: { application: Application; pause: ActivityPause }) {
  const { username, reason, until, unreadableEnd } = pause;
  const resume = useMutation({
    mutationFn: () => call('incident.Resume', { ...refOf(application), only: 'pause' }),
    onError: toastError,
  });
  const action = useCanOn(application, 'sync') && (
    <Button icon={Play} isBusy={resume.isPending} onClick={() => resume.mutate()}>
      Resume
    </Button>
  );
  return (
    <section className="incident" aria-label="Pause">
      <Notice tone="held" action={action}>
        <p className="text">
          <strong>Paused</strong>
          {username && (
            <>
              {' '}
              by <bdi>{username}</bdi>
            </>
          )}{' '}
          until {until ? <time dateTime={until}>{moment.format(new Date(until))}</time> : 'it is resumed'}
          {reason && (
            <>
              : <bdi>{reason}</bdi>
            </>
          )}
        </p>
        <small className="text block">
          Automated sync and self-heal are stopped.
          {unreadableEnd !== undefined && ` The pause has no end, since "${unreadableEnd}" is not a time.`}
        </small>
      </Notice>
    </section>
  );
}

function rollbackWords({ phase, from, to }: ActivityRollback): [lead: string, outlook: string] {
  const way = `from ${short(from)} to ${short(to)}`;
  const holds = 'This holds until the sources render something else.';
  if (phase === 'Due') return [`A rollback ${way} is due`, holds];
  if (phase === 'Running') return [`Rolling back ${way}`, holds];
  if (phase === 'Succeeded') return [`Rolled back ${way}`, holds];
  if (phase === 'Failed')
    return [`A rollback ${way} has failed. It was tried`, 'Nothing is synced or healed until the sources change.'];
  return [`${short(from)} would be rolled back`, 'It stays, since no earlier sync was seen Healthy.'];
}

interface RollbackProps {
  application: Application;
  rollback: ActivityRollback;
}

function EndRollbackDialog({ application, rollback, onClose }: RollbackProps & { onClose: () => void }) {
  const [app, [from]] = [refOf(application), useState(rollback.from)];
  return (
    <ActionDialog
      title={`End the rollback of ${app.name}`}
      verb="End the rollback"
      isDangerous
      run={() => call('incident.Resume', { ...app, only: 'rollback', from })}
      onClose={onClose}
    >
      <p>
        Automated sync then follows the sources again. They still hold what was rolled back from,{' '}
        <code>{short(from)}</code>, so that is deployed once more. A commit with a fix ends the rollback by itself.
      </p>
    </ActionDialog>
  );
}

function RollbackBanner({ application, rollback }: RollbackProps) {
  const [lead, outlook] = rollbackWords(rollback);
  const dialog = (close: () => void) => (
    <EndRollbackDialog application={application} rollback={rollback} onClose={close} />
  );
  const action = useCanOn(application, 'sync') && rollback.phase !== 'Impossible' && (
    <Opener icon={Play} dialog={dialog}>
      End the rollback
    </Opener>
  );
  return (
    <section className="incident" aria-label="Rollback">
      <Notice tone={['Failed', 'Impossible'].includes(rollback.phase) ? 'bad' : 'warn'} action={action}>
        <p className="text">
          <strong>{lead}</strong> because <bdi>{rollback.cause}</bdi>
        </p>
        <small className="text block">{outlook}</small>
      </Notice>
    </section>
  );
}

export function IncidentBanners({ application, activity }: Props) {
  return (
    <>
      {activity?.pause && <PauseBanner application={application} pause={activity.pause} />}
      {activity?.rollback && <RollbackBanner application={application} rollback={activity.rollback} />}
    </>
  );
}
