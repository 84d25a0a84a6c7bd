import { Plus, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { call } from '../../api/client';
import type { Application, AppProject } from '../../api/generated';
import { useCan, useCanOn } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Card, Facts, Table } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { SelectField, TextField, type Options } from '../../components/Field';
import { ErrorNotice, Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { refOf } from '../../domain/application';
import { withChanges } from '../../domain/changes';
import { writeOnLatest } from '../editor/save';
import {
  annotationFor,
  otherForms,
  subscriptionsOf,
  withoutRecipient,
  withRecipients,
  type Annotations,
  type Subscription,
} from './subscriptions';

/** Changes one annotation, starting from the value that is stored at that moment. */
type Change = (key: string, edit: (value?: string) => string | undefined) => Promise<unknown>;

const DEFAULT_TRIGGERS = 'The default triggers';

const optionsOf = (items?: { name?: string }[] | null): Options => items?.map(({ name = '' }) => [name, name]) ?? [];

function SubscribeDialog({ change, warning, onClose }: { change: Change; warning: ReactNode; onClose: () => void }) {
  const [triggers, services] = [useCall('notification.ListTriggers', {}), useCall('notification.ListServices', {})];
  const [chosen, setChosen] = useState<{ trigger?: string; service?: string }>({});
  const [recipient, setRecipient] = useState('');
  const trigger = chosen.trigger ?? triggers.data?.items?.[0]?.name ?? '';
  const service = chosen.service ?? services.data?.items?.[0]?.name ?? '';
  const isEmpty = (triggers.isSuccess && !triggers.data.items?.length) || (services.isSuccess && !service);
  return (
    <ActionDialog
      title="Subscribe to notifications"
      verb="Subscribe"
      isBlocked={!triggers.isSuccess || !service || isEmpty}
      run={() => change(annotationFor(trigger, service), (value) => withRecipients(value, recipient))}
      onClose={onClose}
    >
      <ErrorNotice error={triggers.error ?? services.error} />
      {warning}
      {isEmpty ? (
        <Notice tone="warn">
          Notifications need a service and a trigger. An administrator sets those up in{' '}
          <code>argocd-notifications-cm</code>.
        </Notice>
      ) : (
        <>
          <div className="columns">
            <SelectField
              label="Trigger"
              options={[...optionsOf(triggers.data?.items), ['', DEFAULT_TRIGGERS]]}
              value={trigger}
              onChange={(trigger) => setChosen({ ...chosen, trigger })}
            />
            <SelectField
              label="Service"
              options={optionsOf(services.data?.items)}
              value={service}
              onChange={(service) => setChosen({ ...chosen, service })}
            />
          </div>
          <TextField
            label="Recipient"
            hint="A channel or an address. Separate several with ; and leave it empty for a webhook."
            takesFocus
            value={recipient}
            onChange={setRecipient}
          />
        </>
      )}
    </ActionDialog>
  );
}

function Unsubscribe({ subscription, change }: { subscription: Subscription; change: Change }) {
  const { key, trigger, service, recipient } = subscription;
  const title = `Unsubscribe ${recipient || service} from ${trigger || DEFAULT_TRIGGERS.toLowerCase()}`;
  const run = () => change(key, (value) => withoutRecipient(value, recipient));
  const dialog = (close: () => void) => (
    <ActionDialog title={title} verb="Unsubscribe" isDangerous run={run} onClose={close}>
      <p className="text">These notifications through {service} end. Other subscriptions stay.</p>
    </ActionDialog>
  );
  return <Opener tone="quiet" icon={Trash2} label={title} dialog={dialog} />;
}

interface Props {
  annotations?: Annotations;
  /** Absent if the user may not. */
  change?: Change;
  warning?: ReactNode;
  children: ReactNode;
}

function SubscriptionsCard({ annotations, change, warning, children }: Props) {
  const [subscriptions, others] = [subscriptionsOf(annotations), otherForms(annotations)];
  const add = change && (
    <Opener icon={Plus} dialog={(close) => <SubscribeDialog change={change} warning={warning} onClose={close} />}>
      Subscribe
    </Opener>
  );
  return (
    <Card title="Notifications" action={add}>
      {subscriptions.length > 0 && (
        <Table
          label="Subscriptions"
          rows={subscriptions}
          keyOf={({ key, recipient }) => `${key} ${recipient}`}
          columns={[
            ['Trigger', ({ trigger }) => <span className="text">{trigger || DEFAULT_TRIGGERS}</span>],
            ['Service', ({ service }) => <span className="text">{service}</span>],
            ['Recipient', ({ recipient }) => <span className="text">{recipient}</span>],
            ['Actions', (subscription) => change && <Unsubscribe subscription={subscription} change={change} />],
          ]}
        />
      )}
      {others.length > 0 && <Facts facts={others.map(([key, value]) => [key, <pre key={key}>{value}</pre>])} />}
      <p className="muted">
        {subscriptions.length + others.length === 0 && 'It has no subscriptions. '}
        {children}
      </p>
    </Card>
  );
}

export function ApplicationSubscriptions({ application }: { application: Application }) {
  const app = refOf(application);
  const change: Change = async (key, edit) => {
    const before = (await call('application.Get', app)).metadata.annotations?.[key];
    const value = edit(before);
    if (before === undefined) {
      const patch = JSON.stringify({ metadata: { annotations: { [key]: value ?? null } } });
      return call('application.Patch', { ...app, patchType: 'merge', patch });
    }
    // The test fails the patch if someone else has changed the recipients meanwhile.
    const path = `/metadata/annotations/${key.replaceAll('/', '~1')}`;
    const steps = [
      { op: 'test', path, value: before },
      { op: value === undefined ? 'remove' : 'replace', path, value },
    ];
    return call('application.Patch', { ...app, patchType: 'json', patch: JSON.stringify(steps) });
  };
  const set = application.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
  const warning = set && (
    <Notice tone="warn">
      <p className="text">
        The ApplicationSet {set.name} writes this Application’s annotations, and removes this one unless it is in its{' '}
        <code>preservedFields</code>. Subscribe in its template, or on the project.
      </p>
    </Notice>
  );
  return (
    <SubscriptionsCard
      annotations={application.metadata.annotations}
      change={useCanOn(application, 'update') ? change : undefined}
      warning={warning}
    >
      Those of its project, and the administrator’s defaults, apply too.
    </SubscriptionsCard>
  );
}

export function ProjectSubscriptions({ project: { metadata } }: { project: AppProject }) {
  const { name = '' } = metadata;
  const change: Change = async (key, edit) => {
    const write = (current: AppProject) => {
      const value = edit(current.metadata.annotations?.[key]);
      return call('project.Update', {
        project: withChanges(current, [{ path: ['metadata', 'annotations', key], value }]),
      });
    };
    await writeOnLatest(() => call('project.Get', { name }), write);
    await reload('project.Get');
  };
  return (
    <SubscriptionsCard
      annotations={metadata.annotations}
      change={useCan('projects', 'update', name) ? change : undefined}
    >
      A subscription here is for all of the project’s Applications.
    </SubscriptionsCard>
  );
}
