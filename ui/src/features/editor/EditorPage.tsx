import { Lock } from 'lucide-react';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { call } from '../../api/client';
import { ApiError } from '../../api/error';
import type { Application } from '../../api/generated';
import { useRights, useSettings } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { CheckField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { pathOf, type AppRef } from '../../domain/application';
import { changesBetween, mergePatch } from '../../domain/changes';
import { textAt, valueAt } from '../../domain/objects';
import { blankApplication, editable } from './application';
import { ApplicationForm } from './ApplicationForm';
import type { Fields } from './document';
import { FormBesideYaml } from './FormBesideYaml';
import { rebased, writeOnLatest } from './save';

async function create(value: Fields, validate: boolean) {
  try {
    return await call('application.Create', { application: value as unknown as Application, validate });
  } catch (error) {
    // The server's advice on a name that is taken is a flag of the command line.
    const name = valueAt(value, ['metadata', 'name']);
    if (!(error instanceof ApiError) || error.field?.join('.') !== 'metadata.name' || typeof name !== 'string')
      throw error;
    throw new Error(`An Application named ${name} exists already. Choose another name, or edit that one.`, {
      cause: error,
    });
  }
}

async function update(app: AppRef, value: Fields, original: Fields, validate: boolean) {
  const saved = await writeOnLatest(
    () => call('application.Get', app),
    (current) =>
      call('application.Update', { application: rebased(current, original, value), validate, ifUnchanged: true }),
  );
  const changes = changesBetween(original, value);
  // Only a patch can remove `spec.health`.
  const removal = changes.filter(({ path, value }) => path.join('.') === 'spec.health' && value === undefined);
  return removal.length > 0
    ? call('application.Patch', { ...app, patchType: 'merge', patch: JSON.stringify(mergePatch(removal)) })
    : saved;
}

function Editor({ app, initial }: { app?: AppRef; initial: Fields }) {
  const [, navigate] = useLocation();
  const [validate, setValidate] = useState(true);
  return (
    <FormBesideYaml
      kind="Application"
      initial={initial}
      isNew={!app}
      cancelHref={app ? pathOf(app) : '/applications'}
      save={(value, original) => (app ? update(app, value, original, validate) : create(value, validate))}
      onSaved={(value) =>
        navigate(
          pathOf({ name: textAt(value, ['metadata', 'name']), appNamespace: textAt(value, ['metadata', 'namespace']) }),
        )
      }
      beforeButtons={<CheckField label="Check the source first" value={validate} onChange={setValidate} />}
    >
      <ApplicationForm isNew={!app} />
    </FormBesideYaml>
  );
}

function Existing({ app }: { app: AppRef }) {
  const query = useCall('application.Get', app, { gcTime: 0, refetchOnMount: 'always', refetchOnWindowFocus: false });
  // What the Application's page left in the cache may be old.
  if (query.data && !query.isFetchedAfterMount) return null;
  const owner = query.data?.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
  return (
    <>
      {owner && (
        <Notice tone="warn">
          The ApplicationSet {owner.name} generates this Application, and may undo what you change here.
        </Notice>
      )}
      <Loaded query={query}>{(application) => <Editor app={app} initial={editable(application)} />}</Loaded>
    </>
  );
}

export default function EditorPage({ edited }: { edited?: AppRef }) {
  const { controllerNamespace } = useSettings();
  const action = edited ? 'update' : 'create';
  return (
    <div className="page">
      <PageHead
        title={edited ? `Edit ${edited.name}` : 'New Application'}
        parent={edited ? [pathOf(edited), edited.name] : ['/applications', 'Applications']}
      />
      <Loaded query={useRights()}>
        {({ somewhere }) => {
          if (!somewhere?.includes(`applications:${action}`))
            return <Empty icon={Lock} title={`Your account may not ${action} Applications`} />;
          return edited ? <Existing app={edited} /> : <Editor initial={blankApplication(controllerNamespace)} />;
        }}
      </Loaded>
    </div>
  );
}
