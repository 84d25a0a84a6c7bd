import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../../api/client';
import type { ApplicationSet } from '../../api/generated';
import { reload } from '../../api/queries';
import { Button } from '../../components/Button';
import { YamlInput } from '../../components/Code';
import { chips } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { ErrorNotice, Notice } from '../../components/Notice';
import { IN_CLUSTER } from '../../domain/application';
import { counted } from '../../domain/words';
import { toYaml } from '../../domain/yaml';
import { editable, identityProblem } from '../editor/application';
import { read } from '../editor/document';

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

/** One wrong line can delete many Applications, so what the YAML generates must be seen before it is saved. */
export function ApplicationSetDialog({ set, onClose }: { set?: ApplicationSet; onClose: () => void }) {
  const [original] = useState(() => editable(set ?? BLANK, 'ApplicationSet'));
  const [text, setText] = useState(() => toYaml(original));
  const { value = {}, problem } = read(text);
  const written = value as unknown as ApplicationSet;
  const preview = useMutation({
    async mutationFn() {
      const refusal = identityProblem(value, 'ApplicationSet', set && original);
      if (refusal) throw new Error(refusal);
      const { applications } = await call('applicationset.Generate', { applicationSet: written });
      return { text, names: applications?.map(({ metadata }) => metadata.name ?? '') ?? [] };
    },
  });
  const names = preview.data?.text === text ? preview.data.names : undefined;
  const generated = new Set(names);
  const dropped =
    (names && set?.status?.resources?.map(({ name = '' }) => name).filter((name) => !generated.has(name))) ?? [];
  const run = () =>
    call('applicationset.Create', { applicationset: written, upsert: Boolean(set) }).then(() =>
      reload('applicationset.List', 'applicationset.Get'),
    );
  return (
    <ActionDialog
      title={set ? `Edit ${set.metadata.name}` : 'New ApplicationSet'}
      shape="large"
      verb={set ? 'Save' : 'Create'}
      isBlocked={!names}
      isDangerous={dropped.length > 0}
      run={run}
      onClose={onClose}
    >
      <YamlInput label="YAML" text={text} onChange={setText} isInvalid={Boolean(problem)} />
      <ErrorNotice error={problem ?? preview.error} />
      {dropped.length > 0 && (
        <Notice tone="bad">
          <p>
            <strong>{counted(dropped.length, 'Application')} would no longer be generated</strong>
          </p>
          {chips(dropped)}
        </Notice>
      )}
      {names ? (
        <Notice tone="muted">
          <p>
            <strong>It generates {counted(names.length, 'Application')}</strong>
          </p>
          {chips(names)}
        </Notice>
      ) : (
        <div className="row">
          <Button disabled={Boolean(problem)} isBusy={preview.isPending} onClick={() => preview.mutate()}>
            Preview
          </Button>
          <small>See what it generates, then save.</small>
        </div>
      )}
    </ActionDialog>
  );
}
