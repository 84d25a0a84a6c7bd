import { useLocation } from 'wouter';
import { call } from '../../api/client';
import type { AppProject } from '../../api/generated';
import { reload, useCall } from '../../api/queries';
import { Card } from '../../components/Data';
import { SelectField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { textAt, valueAt, type Path } from '../../domain/objects';
import { editable } from '../editor/application';
import type { Fields } from '../editor/document';
import { Check, Lines, Rows, Section, Text, useForm } from '../editor/fields';
import { FormBesideYaml } from '../editor/FormBesideYaml';
import { rebased, typedPart, writeOnLatest } from '../editor/save';

const KIND_LISTS = [
  ['clusterResourceWhitelist', 'Permitted cluster-scoped kinds (none by default)'],
  ['clusterResourceBlacklist', 'Denied cluster-scoped kinds'],
  ['namespaceResourceWhitelist', 'Permitted namespaced kinds (all by default)'],
  ['namespaceResourceBlacklist', 'Denied namespaced kinds'],
] as const;

const BY = [
  ['server', 'URL'],
  ['name', 'Name'],
] as const;

/** A destination with a URL and a name permits two clusters, so the form sets only one of them. */
function Destination({ at }: { at: (field: string) => Path }) {
  const { value, edit } = useForm();
  const clusters = useCall('cluster.List', { fields: 'items.name,items.server' }).data?.items ?? [];
  const [server, name] = [textAt(value, at('server')), textAt(value, at('name'))];
  const isByName =
    Boolean(name) || (valueAt(value, at('name')) !== undefined && valueAt(value, at('server')) === undefined);
  const isByBoth = Boolean(server && name);
  const choose = (field: string) =>
    edit([at(field), textAt(value, at(field))], [at(field === 'name' ? 'server' : 'name'), undefined]);
  return (
    <>
      <SelectField
        label="Cluster by"
        options={BY}
        hint={isByBoth && 'It permits both clusters.'}
        value={isByBoth ? 'Both' : isByName ? 'name' : 'server'}
        onChange={choose}
      />
      {(isByBoth || !isByName) && (
        <Text
          path={at('server')}
          label="Cluster URL"
          required
          suggestions={['*', ...clusters.map(({ server }) => server)]}
        />
      )}
      {isByName && (
        <Text path={at('name')} label="Cluster name" required suggestions={clusters.map(({ name }) => name)} />
      )}
      <Text path={at('namespace')} label="Namespace" placeholder="shop-*" />
    </>
  );
}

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
        blank={{ server: '', namespace: '' }}
      >
        {(at) => <Destination at={at} />}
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
    if (!name) return call('project.Create', { project: typedPart(value) as unknown as AppProject, upsert: false });
    const saved = await writeOnLatest(
      () => call('project.Get', { name }),
      (current) => call('project.Update', { project: rebased(current, original, value) }),
    );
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
