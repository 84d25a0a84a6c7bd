import { CircleCheck } from 'lucide-react';
import { Link } from 'wouter';
import type { Application, ResourceDiff } from '../../api/generated';
import { useCall } from '../../api/queries';
import { useFirst } from '../../components/Data';
import { useUrlParams } from '../../components/hooks';
import { Empty, Loaded } from '../../components/Notice';
import { refOf } from '../../domain/application';
import { keyOf, labelOf } from '../../domain/objects';
import { ObjectLabel } from '../plan/PlanView';
import { differs, ObjectDiff } from '../resource/ObjectDiff';

function Diffs({ diffs }: { diffs: ResourceDiff[] }) {
  const { hrefWith } = useUrlParams();
  const [shown, more] = useFirst(diffs, 20);
  if (diffs.length === 0)
    return (
      <Empty icon={CircleCheck} title="No differences">
        The cluster holds what the source declares.
      </Empty>
    );
  return (
    <>
      {shown.map((diff) => (
        <section key={keyOf(diff)} className="card stack" aria-label={labelOf(diff)}>
          <h2>
            <Link className="plain" href={hrefWith({ node: keyOf(diff) })}>
              <ObjectLabel object={diff} />
            </Link>
          </h2>
          <ObjectDiff diff={diff} />
        </section>
      ))}
      {more}
    </>
  );
}

export function DiffTab({ application }: { application: Application }) {
  const { name, appNamespace } = refOf(application);
  const query = useCall('application.ManagedResources', { applicationName: name, appNamespace }, { gcTime: 0 });
  return <Loaded query={query}>{({ items }) => <Diffs diffs={items?.filter(differs) ?? []} />}</Loaded>;
}
