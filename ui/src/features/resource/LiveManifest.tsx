import { Pencil } from 'lucide-react';
import { useState } from 'react';
import { call } from '../../api/client';
import { useCanOn } from '../../api/permissions';
import { reload } from '../../api/queries';
import { Yaml, YamlInput } from '../../components/Code';
import { ActionDialog } from '../../components/Dialog';
import { CheckField } from '../../components/Field';
import { ErrorNotice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { changesBetween, mergePatch } from '../../domain/changes';
import { labelOf } from '../../domain/objects';
import { manifestYaml, withoutBookkeeping } from '../../domain/yaml';
import { read } from '../editor/document';
import { SelfHealNotice, type Subject } from './ResourceActions';

/** Sends only what the user changed, so that a Secret's masked values are never written. */
function EditDialog({ live, onClose, ...subject }: Subject & { live: unknown; onClose: () => void }) {
  const [original] = useState(() => withoutBookkeeping(live));
  const [text, setText] = useState(() => manifestYaml(original));
  const { value, problem } = read(text);
  const changes = value ? changesBetween(original, value) : [];
  async function run() {
    await call('application.PatchResource', {
      ...subject.request,
      patchType: 'application/merge-patch+json',
      patch: JSON.stringify(mergePatch(changes)),
    });
    await reload('application.GetResource');
  }
  return (
    <ActionDialog
      title={`Edit ${labelOf(subject.item)} in the cluster`}
      shape="large"
      verb="Save"
      isBlocked={changes.length === 0}
      run={run}
      onClose={onClose}
    >
      <SelfHealNotice {...subject} />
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
