import { Folder, Pencil, Plus } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { call } from '../../api/client';
import type {
  AppProject,
  ApplicationDestination,
  ClusterResourceRestrictionItem,
  ProjectRole,
} from '../../api/generated';
import { useCan, useCanSomewhere } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Card, chips, Facts } from '../../components/Data';
import { deepLinks } from '../../components/DeepLinks';
import { useUrlParams } from '../../components/hooks';
import { PageHead } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { ProjectSubscriptions } from '../notifications/SubscriptionsCard';
import { permitted } from './destinations';
import { ProjectEditor } from './ProjectEditor';
import { PagedTable, POLLED, Remove, usePaging } from './shared';
import { Tokens, type Token } from './Tokens';

const destinations = (list?: ApplicationDestination[]) => chips(list?.map(permitted)) ?? 'None';
const kinds = (list?: ClusterResourceRestrictionItem[]) =>
  chips(list?.map(({ group, kind, name }) => [group, kind, name].filter(Boolean).join('/')));

function Role({
  project,
  role: { name, description, policies, groups, jwtTokens },
  canUpdate,
}: {
  project: AppProject;
  role: ProjectRole;
  canUpdate: boolean;
}) {
  const named = { project: project.metadata.name, role: name };
  const tokens = (project.status?.jwtTokensByRole?.[name]?.items ?? jwtTokens ?? []).map(({ id, iat, exp }) => ({
    id,
    issuedAt: iat,
    expiresAt: exp,
  }));
  async function create(id: string, expiresIn: number) {
    const { token } = await call('project.CreateToken', { ...named, id, expiresIn });
    await reload('project.Get');
    return token;
  }
  const revoke = ({ id, issuedAt }: Token) =>
    call('project.DeleteToken', { ...named, id, iat: issuedAt }).then(() => reload('project.Get'));
  return (
    <Card title={`Role ${name}`}>
      <Facts
        facts={[
          ['Description', description],
          ['Groups', chips(groups)],
          ['Policies', policies?.length && <pre>{policies.join('\n')}</pre>],
        ]}
      />
      <Tokens
        owner={name}
        tokens={tokens}
        create={canUpdate ? create : undefined}
        revoke={canUpdate ? revoke : undefined}
      />
    </Card>
  );
}

/** What the project permits besides its own lists. */
function Inherited({ name }: { name: string }) {
  const { data } = useCall('project.GetDetailedProject', { name }, POLLED);
  const globals = data?.globalProjects ?? [];
  const repositories = [
    ...(data?.repositories?.map(({ repo }) => repo) ?? []),
    ...globals.flatMap(({ spec }) => spec.sourceRepos ?? []),
  ];
  const scoped = data?.clusters?.flatMap(({ server, namespaces }) =>
    (namespaces?.length ? namespaces : ['*']).map((namespace) => ({ server, namespace })),
  );
  const places = [...(scoped ?? []), ...globals.flatMap(({ spec }) => spec.destinations ?? [])];
  if (globals.length + repositories.length + places.length === 0) return null;
  return (
    <Card title="What it also permits">
      <p className="muted">
        Through the repositories and clusters that are only for this project, and global projects.
      </p>
      <Facts
        facts={[
          ['Global projects', chips(globals.map(({ metadata }) => metadata.name ?? ''))],
          ['Repositories', chips(repositories)],
          ['Destinations', chips(places.map(permitted))],
          ['Cluster-scoped kinds', kinds(globals.flatMap(({ spec }) => spec.clusterResourceWhitelist ?? []))],
        ]}
      />
    </Card>
  );
}

function Project({ name, isEditing }: { name: string; isEditing: boolean }) {
  const [path, navigate] = useLocation();
  const query = useCall('project.Get', { name }, { gcTime: 0, refetchInterval: POLLED.refetchInterval });
  const links = useCall('project.ListLinks', { name }, { enabled: query.isSuccess && !isEditing });
  const [canUpdate, canDelete] = [useCan('projects', 'update', name), useCan('projects', 'delete', name)];
  if (isEditing && canUpdate) return <Loaded query={query}>{(project) => <ProjectEditor project={project} />}</Loaded>;
  return (
    <>
      <PageHead title={name} parent={['/settings/projects', 'Projects']}>
        <Link className="button" href={`/applications?${new URLSearchParams({ proj: name })}`}>
          Its Applications
        </Link>
        {canUpdate && (
          <Link className="button" href={`${path}?edit=true`}>
            <Pencil />
            Edit
          </Link>
        )}
        {canDelete && name !== 'default' && (
          <Remove
            what={`the project ${name}`}
            typedName={name}
            run={() => call('project.Delete', { name }).then(() => navigate('/settings/projects'))}
          >
            Its roles and their tokens go with it. A project that still has Applications is not deleted.
          </Remove>
        )}
      </PageHead>
      <Loaded query={query}>
        {({ spec, ...project }) => (
          <>
            <Card title="What it permits">
              <Facts
                facts={[
                  ['Description', spec.description],
                  ['Links', deepLinks(links)],
                  ['Repositories', chips(spec.sourceRepos) ?? 'None'],
                  ['Destinations', destinations(spec.destinations)],
                  [
                    'Clusters',
                    spec.permitOnlyProjectScopedClusters && 'Only those that are registered for this project',
                  ],
                  ['Commits signed by', chips(spec.signatureKeys?.map(({ keyID }) => keyID))],
                  ['Cluster-scoped kinds', kinds(spec.clusterResourceWhitelist) ?? 'None'],
                  ['Denied cluster-scoped kinds', kinds(spec.clusterResourceBlacklist)],
                  ['Namespaced kinds', kinds(spec.namespaceResourceWhitelist) ?? 'All'],
                  ['Denied namespaced kinds', kinds(spec.namespaceResourceBlacklist)],
                  ['Applications from', chips(spec.sourceNamespaces)],
                  [
                    'Sync windows',
                    chips(
                      spec.syncWindows?.map(
                        ({ kind, schedule, duration, timeZone }) =>
                          `${kind} ${schedule} for ${duration} ${timeZone ?? 'UTC'}`,
                      ),
                    ),
                  ],
                  [
                    'Orphaned objects',
                    spec.orphanedResources && (spec.orphanedResources.warn ? 'Warned of' : 'Counted'),
                  ],
                ]}
              />
            </Card>
            <Inherited name={name} />
            <ProjectSubscriptions project={{ ...project, spec }} />
            {spec.roles?.map((role) => (
              <Role key={role.name} project={{ ...project, spec }} role={role} canUpdate={canUpdate} />
            ))}
          </>
        )}
      </Loaded>
    </>
  );
}

function ProjectList() {
  const paging = usePaging();
  return (
    <>
      <PageHead title="Projects">
        {useCanSomewhere('projects', 'create') && (
          <Link className="button primary" href="/settings/projects?edit=true">
            <Plus />
            New project
          </Link>
        )}
      </PageHead>
      <Loaded query={useCall('project.List', paging.request, POLLED)}>
        {(list) => (
          <PagedTable
            label="Projects"
            paging={paging}
            list={list}
            keyOf={({ metadata }) => metadata.name ?? ''}
            empty={[Folder, 'No projects', 'A project bounds where its Applications read from and deploy to.']}
            columns={[
              [
                'Project',
                ({ metadata: { name }, spec }) => (
                  <>
                    <Link href={`/settings/projects/${name}`}>
                      <strong>{name}</strong>
                    </Link>
                    <small className="text block">{spec.description}</small>
                  </>
                ),
              ],
              ['Repositories', ({ spec }) => chips(spec.sourceRepos) ?? 'None'],
              ['Destinations', ({ spec }) => destinations(spec.destinations)],
              ['Roles', ({ spec }) => spec.roles?.length ?? 0],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

export function Projects({ item }: { item?: string }) {
  const [isEditing, canCreate] = [useUrlParams().params.has('edit'), useCanSomewhere('projects', 'create')];
  if (item) return <Project name={item} isEditing={isEditing} />;
  return isEditing && canCreate ? <ProjectEditor /> : <ProjectList />;
}
