import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import { call } from '../../api/client';
import type { Application, ApplicationResourceRequest, ResourceAction } from '../../api/generated';
import { useCanOn } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { RadioField, TextField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toast } from '../../components/Toasts';
import { isAutomated } from '../../domain/application';
import { labelOf } from '../../domain/objects';
import { counted } from '../../domain/words';
import type { Item } from '../application/tree';
import { DeleteDialog } from '../plan/DeleteDialog';
import { ObjectDeletion, useObjectDeletion } from '../plan/ObjectDeletion';

export interface Subject {
  application: Application;
  item: Item;
  request: ApplicationResourceRequest;
}

const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
const titleOf = ({ displayName, name = '' }: ResourceAction) => displayName || capitalized(name.replaceAll('-', ' '));

export function SelfHealNotice({ application, item }: Subject) {
  const heals =
    isAutomated(application) &&
    application.spec.syncPolicy?.automated?.selfHeal &&
    item.managed &&
    !item.managed.requiresPruning;
  return heals && <Notice tone="muted">Self-heal is on, so whatever comes to differ from Git will be put back.</Notice>;
}

function RunDialog({ action, onClose, ...subject }: Subject & { action: ResourceAction; onClose: () => void }) {
  const [values, setValues] = useState<Record<string, string>>({});
  const parameters = action.params?.map(({ name = '' }) => ({ name, value: values[name] ?? '' })) ?? [];
  async function run() {
    await call('application.RunResourceActionV2', {
      ...subject.request,
      action: action.name ?? '',
      resourceActionParameters: parameters,
    });
    toast(`${titleOf(action)}: done.`);
  }
  return (
    <ActionDialog
      title={`${titleOf(action)}: ${labelOf(subject.item)}`}
      verb={titleOf(action)}
      run={run}
      onClose={onClose}
    >
      <p>This changes the object in the cluster now, and not in Git.</p>
      {parameters.map(({ name, value }, index) => (
        <TextField
          key={name}
          label={capitalized(name)}
          value={value}
          takesFocus={index === 0}
          onChange={(value) => setValues({ ...values, [name]: value })}
        />
      ))}
      <SelfHealNotice {...subject} />
    </ActionDialog>
  );
}

function ActionButton({ action, ...subject }: Subject & { action: ResourceAction }) {
  const { group = '', kind } = subject.item;
  const isAllowed = useCanOn(subject.application, `action/${group}/${kind}/${action.name}`);
  return (
    isAllowed && (
      <Opener dialog={(close) => <RunDialog action={action} onClose={close} {...subject} />}>{titleOf(action)}</Opener>
    )
  );
}

const MODES = [
  ['foreground', 'Foreground', 'Deletes what it owns first.'],
  ['force', 'Force', 'Deletes it at once, with no grace period.'],
  ['orphan', 'Non-cascading', 'Leaves what it owns running.'],
] as const;

const descendants = ({ children }: Item): number => children.reduce((sum, child) => sum + 1 + descendants(child), 0);

function DeleteObjectDialog({ onClose, ...subject }: Subject & { onClose: () => void }) {
  const { item, request } = subject;
  const [mode, setMode] = useState<(typeof MODES)[number][0]>('foreground');
  // Its owner replaces a Pod, so deleting one is routine.
  const isRoutine = item.kind === 'Pod' && Boolean(item.parentRefs?.length);
  const deletion = useObjectDeletion({ ...request, force: mode === 'force', orphan: mode === 'orphan' });
  async function run() {
    await deletion.run();
    toast(`${labelOf(item)} is being deleted.`);
  }
  return (
    <ActionDialog
      title={`Delete ${labelOf(item)}`}
      verb="Delete"
      isDangerous
      isBlocked={deletion.isBlocked}
      typedName={isRoutine ? undefined : item.name}
      run={run}
      onClose={onClose}
    >
      {item.children.length > 0 && <p>It owns {counted(descendants(item), 'other object')}.</p>}
      <RadioField label="How to delete" options={MODES} value={mode} onChange={setMode} />
      <ObjectDeletion deletion={deletion} />
      <SelfHealNotice {...subject} />
    </ActionDialog>
  );
}

export const isChildApplication = ({ group, kind }: Item) => group === 'argoproj.io' && kind === 'Application';

function DeleteChild({ item }: { item: Item }) {
  const app = { name: item.name ?? '', appNamespace: item.namespace };
  const child = useCall('application.Get', app).data;
  return child && <DeleteChildButton child={child} />;
}

function DeleteChildButton({ child }: { child: Application }) {
  const app = { name: child.metadata.name ?? '', appNamespace: child.metadata.namespace };
  return (
    useCanOn(child, 'delete') && (
      <Opener icon={Trash2} dialog={(close) => <DeleteDialog app={app} onClose={close} />}>
        Delete
      </Opener>
    )
  );
}

export function ResourceActions(subject: Subject) {
  const { application, item, request } = subject;
  const actions = useCall('application.ListResourceActions', request).data?.actions?.filter(
    ({ disabled }) => !disabled,
  );
  const canDelete = useCanOn(application, `delete/${item.key}`);
  return (
    <>
      {actions?.map((action) => (
        <ActionButton key={action.name} action={action} {...subject} />
      ))}
      {isChildApplication(item) ? (
        <DeleteChild item={item} />
      ) : (
        canDelete && (
          <Opener icon={Trash2} dialog={(close) => <DeleteObjectDialog onClose={close} {...subject} />}>
            Delete
          </Opener>
        )
      )}
    </>
  );
}
