import { useLocation } from 'wouter';
import { call } from '../../api/client';
import type { AppProject } from '../../api/generated';
import { reload } from '../../api/queries';
import { Card } from '../../components/Data';
import { PageHead } from '../../components/Navigation';
import { IN_CLUSTER } from '../../domain/application';
import { changesBetween, refuseConflicts, withChanges } from '../../domain/changes';
import { textAt } from '../../domain/objects';
import { editable } from '../editor/application';
import type { Fields } from '../editor/document';
import { Check, Lines, Rows, Section, Text } from '../editor/fields';
import { FormBesideYaml } from '../editor/FormBesideYaml';

const KIND_LISTS = [
  ['clusterResourceWhitelist', 'Permitted cluster-scoped kinds (none by default)'],
  ['clusterResourceBlacklist', 'Denied cluster-scoped kinds'],
  ['namespaceResourceWhitelist', 'Permitted namespaced kinds (all by default)'],
  ['namespaceResourceBlacklist', 'Denied namespaced kinds'],
] as const;

function ProjectForm({ isNew }: { isNew: boolean }) {
  return (
    <Card title="Project">
      <Text path={['metadata', 'name']} label="Project name" required disabled={!isNew} />
      <Text path={['spec', 'description']} label="Description" />
      <Lines
        path={['spec', 'sourceRepos']}
        label="Repositories"
        hint="One to a line. * alone permits all, and a leading ! denies."
      />
      <Rows
        path={['spec', 'destinations']}
        label="Destinations"
        noun="destination"
        blank={{ server: IN_CLUSTER, namespace: '' }}
      >
        {(at) => (
          <>
            <Text path={at('server')} label="Cluster URL" />
            <Text path={at('name')} label="Or its name" />
            <Text path={at('namespace')} label="Namespace" placeholder="shop-*" />
          </>
        )}
      </Rows>
      <Section title="Kinds" paths={KIND_LISTS.map(([field]) => ['spec', field])}>
        {KIND_LISTS.map(([field, label]) => (
          <Rows key={field} path={['spec', field]} label={label} noun="kind" blank={{ group: '', kind: '' }}>
            {(at) => (
              <>
                <Text path={at('group')} label="Group" stays />
                <Text path={at('kind')} label="Kind" required />
              </>
            )}
          </Rows>
        ))}
      </Section>
      <Section title="Roles" paths={[['spec', 'roles']]}>
        <Rows path={['spec', 'roles']} label="Each has policies, groups and tokens" noun="role" blank={{ name: '' }}>
          {(at) => (
            <>
              <Text path={at('name')} label="Role name" required />
              <Text path={at('description')} label="What it is for" />
              <Lines
                path={at('policies')}
                label="Policies"
                placeholder="p, proj:shop:ci, applications, sync, shop/*, allow"
              />
              <Lines path={at('groups')} label="Groups" />
            </>
          )}
        </Rows>
      </Section>
      <Section title="Sync windows" paths={[['spec', 'syncWindows']]}>
        <Rows
          path={['spec', 'syncWindows']}
          label="When syncs are allowed or denied"
          noun="window"
          blank={{ kind: 'deny', schedule: '0 18 * * 5', duration: '62h', applications: ['*'] }}
        >
          {(at) => (
            <>
              <Text path={at('kind')} label="Kind" required suggestions={['allow', 'deny']} />
              <Text path={at('schedule')} label="Schedule" required />
              <Text path={at('duration')} label="Duration" required />
              <Text path={at('timeZone')} label="Time zone" placeholder="UTC" />
              <Lines path={at('applications')} label="Applications" />
              <Check path={at('manualSync')} label="Lets manual syncs through" />
            </>
          )}
        </Rows>
      </Section>
    </Card>
  );
}

export function ProjectEditor({ project }: { project?: AppProject }) {
  const [path, navigate] = useLocation();
  const name = project?.metadata.name;
  async function save(value: Fields, original: Fields) {
    if (!name) return call('project.Create', { project: value as unknown as AppProject });
    const [changes, current] = [changesBetween(original, value), await call('project.Get', { name })];
    refuseConflicts(original, editable(current, 'AppProject'), changes);
    const saved = await call('project.Update', { project: withChanges(current, changes) });
    await reload('project.Get');
    return saved;
  }
  return (
    <>
      <PageHead title={name ? `Edit ${name}` : 'New project'} parent={[path, name ?? 'Projects']} />
      <FormBesideYaml
        kind="AppProject"
        initial={editable(project ?? { metadata: { name: '' }, spec: {} }, 'AppProject')}
        isNew={!name}
        cancelHref={path}
        save={save}
        onSaved={(value) => navigate(`/settings/projects/${textAt(value, ['metadata', 'name'])}`)}
      >
        <ProjectForm isNew={!name} />
      </FormBesideYaml>
    </>
  );
}
