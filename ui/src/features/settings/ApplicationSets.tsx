import { Boxes, Pencil, Plus, Trash2 } from 'lucide-react';
import { Link } from 'wouter';
import type { ApplicationSet } from '../../api/generated';
import { rbacName, useCan, useCanSomewhere, useControlPlane } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { Yaml } from '../../components/Code';
import { chips, Table } from '../../components/Data';
import { useUrlParams } from '../../components/hooks';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { Status } from '../../components/Status';
import { idOf, pathOf } from '../../domain/application';
import { keyOf } from '../../domain/objects';
import { formatCount } from '../../domain/words';
import { toYaml } from '../../domain/yaml';
import { editable } from '../editor/application';
import { ApplicationSetDialog } from './ApplicationSetDialog';
import { DeleteSetDialog } from './DeleteSetDialog';
import { PagedTable, POLLED, usePaging } from './shared';

const problemOf = ({ status }: ApplicationSet) =>
  status?.conditions?.find(({ type, status }) => type === 'ErrorOccurred' && status === 'True');
const countOf = ({ status }: ApplicationSet) => status?.resourcesCount ?? status?.resources?.length ?? 0;
const generatorsOf = ({ spec }: ApplicationSet) =>
  spec.generators?.flatMap((generator) => Object.keys(generator).filter((key) => key !== 'selector'));

function State({ set }: { set: ApplicationSet }) {
  return <Status value={problemOf(set) ? 'Error' : set.status?.conditions?.length ? 'Ready' : 'Pending'} />;
}

function SetView({ set }: { set: ApplicationSet }) {
  const { metadata, spec, status } = set;
  const { name = '' } = metadata;
  const object = rbacName(spec.template?.spec?.project, metadata, useControlPlane());
  const [canCreate, canUpdate, canDelete] = [
    useCan('applicationsets', 'create', object),
    useCan('applicationsets', 'update', object),
    useCan('applicationsets', 'delete', object),
  ];
  const problem = problemOf(set);
  return (
    <>
      <PageHead title={name} parent={['/settings/applicationsets', 'ApplicationSets']} note={<State set={set} />}>
        {canCreate && canUpdate && (
          <Opener icon={Pencil} dialog={(close) => <ApplicationSetDialog set={set} onClose={close} />}>
            Edit
          </Opener>
        )}
        {canDelete && (
          <Opener icon={Trash2} dialog={(close) => <DeleteSetDialog set={set} onClose={close} />}>
            Delete
          </Opener>
        )}
      </PageHead>
      {problem && (
        <Notice tone="bad">
          <p className="text">{problem.message}</p>
        </Notice>
      )}
      <div className="halves">
        <div className="stack">
          {status?.resources?.length ? (
            <Table
              label="Applications"
              rows={status.resources}
              keyOf={keyOf}
              columns={[
                [
                  'Application',
                  ({ name = '', namespace }) => <Link href={pathOf({ name, appNamespace: namespace })}>{name}</Link>,
                ],
                ['Sync', ({ status }) => <Status value={status || 'Unknown'} />],
                ['Health', ({ health }) => <Status value={health?.status || 'Unknown'} />],
              ]}
            />
          ) : (
            <Empty icon={Boxes} title="It has generated no Applications" />
          )}
        </div>
        <Yaml label="The ApplicationSet's manifest" text={toYaml(editable(set, 'ApplicationSet'))} />
      </div>
    </>
  );
}

function OneSet({ name }: { name: string }) {
  const appsetNamespace = useUrlParams().params.get('namespace') ?? undefined;
  return (
    <Loaded query={useCall('applicationset.Get', { name, appsetNamespace }, { refetchInterval: 3000, gcTime: 0 })}>
      {(set) => <SetView set={set} />}
    </Loaded>
  );
}

function SetList() {
  const paging = usePaging();
  return (
    <>
      <PageHead title="ApplicationSets">
        {useCanSomewhere('applicationsets', 'create') && (
          <Opener tone="primary" icon={Plus} dialog={(close) => <ApplicationSetDialog onClose={close} />}>
            New ApplicationSet
          </Opener>
        )}
      </PageHead>
      <Loaded query={useCall('applicationset.List', paging.request, { ...POLLED, refetchInterval: 5000 })}>
        {(list) => (
          <PagedTable
            label="ApplicationSets"
            paging={paging}
            list={list}
            keyOf={idOf}
            empty={[
              Boxes,
              'No ApplicationSets',
              'An ApplicationSet makes Applications from a template: one for each directory, cluster or pull request.',
            ]}
            columns={[
              [
                'ApplicationSet',
                ({ metadata: { name, namespace } }) => (
                  <Link href={`/settings/applicationsets/${name}?namespace=${namespace}`}>
                    <strong>{name}</strong>
                  </Link>
                ),
              ],
              [
                'State',
                (set) => (
                  <>
                    <State set={set} />
                    <small className="text block">{problemOf(set)?.message}</small>
                  </>
                ),
              ],
              ['Generators', (set) => chips(generatorsOf(set))],
              ['Project', ({ spec }) => spec.template?.spec?.project],
              ['Applications', (set) => formatCount(countOf(set))],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

export const ApplicationSets = ({ item }: { item?: string }) => (item ? <OneSet name={item} /> : <SetList />);
