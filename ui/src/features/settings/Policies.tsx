import { ShieldCheck } from 'lucide-react';
import type { K8sLabelSelector, PolicyChangePolicy } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Card, chips, Facts, pairs } from '../../components/Data';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { Status } from '../../components/Status';
import { POLLED } from './shared';

function terms({ matchLabels, matchExpressions = [] }: K8sLabelSelector = {}): string[] {
  return [
    ...pairs(matchLabels),
    ...matchExpressions.map(({ key, operator, values = [] }) => `${key} ${operator} ${values.join(', ')}`),
  ];
}

function Policy({ policy: { metadata, spec, status, problems } }: { policy: PolicyChangePolicy }) {
  const isSeen = status?.observedGeneration === metadata.generation;
  const state = problems?.length ? (
    <Status value="Invalid" />
  ) : isSeen ? (
    <Status value="Ready" label="In force" />
  ) : (
    <Status value="Pending" />
  );
  const { projects, clusterSelector, applicationSelector } = spec?.match ?? {};
  return (
    <Card title={metadata.name ?? ''} action={state}>
      {problems?.map((problem) => (
        <Notice key={problem} tone="bad">
          <p className="text">{problem}</p>
        </Notice>
      ))}
      <Facts
        facts={[
          ['Projects', chips(projects) ?? 'All'],
          ['Clusters', chips(terms(clusterSelector))],
          ['Applications', chips(terms(applicationSelector))],
        ]}
      />
      <ul className="rules">
        {spec?.rules?.map(({ name, stage, action, when, message }, index) => (
          <li key={index} className="stack tight">
            <p className="row">
              <strong className="text">{name}</strong>
              <Status value={action} />
              <span className="chip">{stage} stage</span>
            </p>
            {message && <p className="text">{message}</p>}
            <pre>{when?.trim()}</pre>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Policies() {
  return (
    <>
      <PageHead title="Policies" />
      <Loaded query={useCall('policy.List', {}, POLLED)}>
        {({ items }) =>
          items?.length ? (
            items.map((policy) => <Policy key={policy.metadata.name} policy={policy} />)
          ) : (
            <Empty icon={ShieldCheck} title="No policies">
              A ChangePolicy denies, holds or flags what Applications do. Apply one in the control plane’s namespace,
              from Git or with kubectl.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
