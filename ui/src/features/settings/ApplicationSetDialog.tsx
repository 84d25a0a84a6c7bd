import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef, useState } from 'react';
import { call } from '../../api/client';
import { hasStatus } from '../../api/error';
import type { ApplicationSet } from '../../api/generated';
import { reload } from '../../api/queries';
import { Button } from '../../components/Button';
import { YamlInput } from '../../components/Code';
import { ActionDialog } from '../../components/Dialog';
import { ErrorNotice } from '../../components/Notice';
import { IN_CLUSTER } from '../../domain/application';
import { toYaml, withoutBookkeeping } from '../../domain/yaml';
import { withLine } from '../../domain/yamlLines';
import { editable, identityProblem } from '../editor/application';
import { read, type Fields } from '../editor/document';
import { rebased, typedPart, unsavedFields, writeOnLatest } from '../editor/save';
import { isDestructive, isRefused, SetPlanView } from './SetPlanView';

const BLANK = {
  metadata: { name: '' },
  spec: {
    goTemplate: true,
    generators: [{ list: { elements: [{ stage: 'test' }, { stage: 'live' }] } }],
    template: {
      metadata: { name: 'shop-{{.stage}}' },
      spec: {
        project: 'default',
        source: { repoURL: '', targetRevision: 'HEAD', path: '{{.stage}}' },
        destination: { server: IN_CLUSTER, namespace: 'shop-{{.stage}}' },
      },
    },
  },
};

/** Plans the save of what was typed. An edit is repeated on the ApplicationSet as it is now, to keep others' changes. */
async function planSave(value: Fields, original?: Fields) {
  const refusal = identityProblem(value, 'ApplicationSet', original);
  if (refusal) throw new Error(refusal);
  const ask = async (applicationset: ApplicationSet) => {
    const request = { applicationset, upsert: Boolean(original) };
    return { request, plan: await call('applicationset.SavePlan', request) };
  };
  const typed = typedPart(value) as unknown as ApplicationSet;
  const named = { name: typed.metadata.name, appsetNamespace: typed.metadata.namespace };
  const { request, plan } = await (original
    ? writeOnLatest(
        () => call('applicationset.Get', named),
        (current) => ask(rebased(current, original, value)),
      )
    : ask(typed));
  const unknown = unsavedFields(withoutBookkeeping(value) as Fields, plan.applicationSet ?? {});
  return { request: { ...request, plan: plan.id }, plan, unknown };
}

/** One wrong line can delete many Applications, so what the YAML sets off must be seen before it is saved. */
export function ApplicationSetDialog({ set, onClose }: { set?: ApplicationSet; onClose: () => void }) {
  const [original] = useState(() => editable(set ?? BLANK, 'ApplicationSet'));
  const [text, setText] = useState(() => toYaml(original));
  const { value = {}, problem } = read(text);
  const preview = useMutation({
    async mutationFn() {
      const { unknown, ...planned } = await planSave(value, set && original);
      if (unknown.length > 0)
        throw new Error(`An ApplicationSet has no such fields. Are they misspelt or misplaced? ${unknown.join(', ')}`);
      return { text, ...planned };
    },
  });
  const planned = preview.data?.text === text ? preview.data : undefined;
  // Under a long manifest, the plan would begin out of view.
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (planned) outcome.current?.scrollIntoView({ block: 'start' });
  }, [planned]);
  async function run() {
    if (!planned) return;
    await call('applicationset.Create', planned.request).catch((error: unknown) => {
      if (hasStatus(error, 409)) preview.mutate();
      throw error;
    });
    await reload('applicationset.List', 'applicationset.Get');
  }
  return (
    <ActionDialog
      title={set ? `Edit ${set.metadata.name}` : 'New ApplicationSet'}
      shape="large"
      verb={set ? 'Save' : 'Create'}
      isBlocked={!planned || isRefused(planned.plan)}
      isDangerous={planned && isDestructive(planned.plan)}
      yaml={text}
      run={run}
      onClose={onClose}
    >
      <YamlInput label="YAML" text={text} onChange={setText} isInvalid={Boolean(problem)} />
      <div ref={outcome} className="stack">
        <ErrorNotice error={problem ?? withLine(preview.error, text)} />
        {planned && <SetPlanView plan={planned.plan} />}
        <div className="row">
          <Button disabled={Boolean(problem)} isBusy={preview.isPending} onClick={() => preview.mutate()}>
            {planned ? 'Preview again' : 'Preview'}
          </Button>
          {!planned && <small>See what it does, then save.</small>}
        </div>
      </div>
    </ActionDialog>
  );
}
