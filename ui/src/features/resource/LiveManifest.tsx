import { Pencil } from 'lucide-react';
import { useState } from 'react';
import { call } from '../../api/client';
import { useCanOn } from '../../api/permissions';
import { reload } from '../../api/queries';
import { Yaml, YamlInput } from '../../components/Code';
import { ActionDialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { ErrorNotice, Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toastError } from '../../components/Toasts';
import { changesBetween } from '../../domain/changes';
import { labelOf, parseManifest } from '../../domain/objects';
import { manifestYaml, withoutBookkeeping } from '../../domain/yaml';
import { read } from '../editor/document';
import { writeOnLatest } from '../editor/save';
import { isMasked, notTaken, patchOn } from './liveEdit';
import { SelfHealNotice, type Subject } from './ResourceActions';

/** Sends only what the user changed, so that a Secret's masked values are never written. */
function EditDialog({ live, onClose, ...subject }: Subject & { live: unknown; onClose: () => void }) {
  const [original] = useState(() => withoutBookkeeping(live));
  const [text, setText] = useState(() => manifestYaml(original));
  const { value, problem } = read(text);
  const changes = value ? changesBetween(original, value) : [];
  async function run() {
    const { manifest } = await writeOnLatest(
      async () => parseManifest((await call('application.GetResource', subject.request)).manifest),
      (current) =>
        call('application.PatchResource', {
          ...subject.request,
          patchType: 'application/merge-patch+json',
          patch: patchOn(current, original, changes),
        }),
    );
    const dropped = notTaken(changes, parseManifest(manifest));
    if (dropped.length > 0)
      toastError(
        `The cluster saved it without these fields, which are unknown, not yours to set, or at their default: ${dropped.join(', ')}`,
      );
    await reload('application.GetResource');
  }
  return (
    <ActionDialog
      title={`Edit ${labelOf(subject.item)} in the cluster`}
      shape="large"
      verb="Save"
      isBlocked={changes.length === 0}
      isUnsaved={!value || changes.length > 0}
      yaml={text}
      run={run}
      onClose={onClose}
    >
      <SelfHealNotice {...subject} />
      {subject.item.kind === 'Secret' && isMasked(original) && (
        <Notice tone="muted">
          The values are hidden, and stay as they are unless you replace them. A new or renamed key needs its value: in
          base64 under <code>data</code>, or as text under <code>stringData</code>.
        </Notice>
      )}
      <YamlInput label="Live manifest" text={text} onChange={setText} isInvalid={Boolean(problem)} />
      <ErrorNotice error={problem} />
    </ActionDialog>
  );
}

export function LiveManifest({ live, ...subject }: Subject & { live: unknown }) {
  const [showsAll, setShowsAll] = useState(false);
  const canEdit = useCanOn(subject.application, `update/${subject.item.key}`);
  return (
    <>
      <div className="toolbar">
        <CheckField label="Show managed fields" value={showsAll} onChange={setShowsAll} />
        <span className="grow" />
        {canEdit && (
          <Opener icon={Pencil} dialog={(close) => <EditDialog live={live} onClose={close} {...subject} />}>
            Edit
          </Opener>
        )}
      </div>
      <Yaml label="Live manifest" text={manifestYaml(showsAll ? live : withoutBookkeeping(live))} />
    </>
  );
}
