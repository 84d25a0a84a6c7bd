import { Plus } from 'lucide-react';
import { useSettings } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { Card } from '../../components/Data';
import { CheckField, SelectField, TextField } from '../../components/Field';
import { SyncOptions } from '../../components/SyncOptions';
import { listAt, textAt, valueAt } from '../../domain/objects';
import { addSource, FINALIZER, isCascading, setAutomated, setFinalizer, sourcePaths } from './application';
import { Check, Lines, Pairs, Rows, Section, Text, useForm, Whole } from './fields';
import { SourceFields } from './SourceFields';

const policy = (...field: string[]) => ['spec', 'syncPolicy', ...field];
const destination = (field: string) => ['spec', 'destination', field];

function General({ isNew }: { isNew: boolean }) {
  const projects = useCall('project.List', { fields: 'items.metadata.name' }).data?.items?.map(
    ({ metadata }) => metadata.name ?? '',
  );
  return (
    <Card title="General">
      <div className="columns">
        <Text path={['metadata', 'name']} label="Application name" required disabled={!isNew} />
        <Text path={['spec', 'project']} label="Project" required suggestions={projects} />
        {useSettings().appsInAnyNamespaceEnabled && (
          <Text path={['metadata', 'namespace']} label="The Application's namespace" disabled={!isNew} />
        )}
      </div>
    </Card>
  );
}

function Destination() {
  const { value, edit } = useForm();
  const clusters = useCall('cluster.List', { fields: 'items.name,items.server' }).data?.items ?? [];
  const by =
    textAt(value, destination('name')) || valueAt(value, destination('server')) === undefined ? 'name' : 'server';
  const cluster = textAt(value, destination(by));
  const setBy = (next: string) => {
    const known = clusters.find((one) => one[by] === cluster);
    edit([destination(by), undefined], [destination(next), (next === 'name' ? known?.name : known?.server) ?? '']);
  };
  return (
    <Card title="Destination">
      <div className="columns cluster">
        <SelectField
          label="Find the cluster by"
          options={[
            ['server', 'URL'],
            ['name', 'Name'],
          ]}
          value={by}
          onChange={setBy}
        />
        <TextField
          label={by === 'name' ? 'Cluster name' : 'Cluster URL'}
          required
          value={cluster}
          suggestions={clusters.map((one) => one[by])}
          onChange={(text) => edit([destination(by), text])}
        />
      </div>
      <Text path={destination('namespace')} label="Namespace" />
    </Card>
  );
}

function SyncPolicy() {
  const { value, edit } = useForm();
  const isAutomated =
    Boolean(valueAt(value, policy('automated'))) && valueAt(value, policy('automated', 'enabled')) !== false;
  const finalizer = String(listAt(value, ['metadata', 'finalizers']).find(isCascading) ?? '');
  const finalizers = [
    ['', 'Its objects stay'],
    [FINALIZER, 'Its objects are deleted'],
    [`${FINALIZER}/background`, 'Its objects are deleted in the background'],
  ] as const;
  return (
    <Card title="Sync policy">
      <CheckField
        label="Auto-sync"
        hint="Syncs each new commit without being asked."
        value={isAutomated}
        onChange={(isOn) => edit(setAutomated(value, isOn))}
      />
      <div className="columns indented">
        <Check
          path={policy('automated', 'prune')}
          disabled={!isAutomated}
          label="Prune"
          hint="Deletes what is no longer declared."
        />
        <Check
          path={policy('automated', 'selfHeal')}
          disabled={!isAutomated}
          label="Self-heal"
          hint="Undoes changes made in the cluster."
        />
        <Check
          path={policy('automated', 'allowEmpty')}
          disabled={!isAutomated}
          label="Allow empty"
          hint="Prunes even if nothing is declared."
        />
      </div>
      <SelectField
        label="Deletion finalizer"
        hint="What happens when the Application is deleted with kubectl, or by its parent."
        options={finalizers}
        value={finalizer}
        onChange={(next) => edit(setFinalizer(value, next))}
      />
      <Section title="Sync options" paths={[policy('syncOptions')]}>
        <SyncOptions
          options={listAt(value, policy('syncOptions')).map(String)}
          onChange={(options) => edit([policy('syncOptions'), options.length > 0 ? options : undefined])}
        />
      </Section>
      <Section title="Retry" paths={[policy('retry')]}>
        <div className="columns">
          <Whole path={policy('retry', 'limit')} label="Retry limit" hint="Negative for no end." />
          <Text path={policy('retry', 'backoff', 'duration')} label="First pause" placeholder="5s" />
          <Whole path={policy('retry', 'backoff', 'factor')} label="Factor" placeholder="2" />
          <Text path={policy('retry', 'backoff', 'maxDuration')} label="Longest pause" placeholder="3m" />
        </div>
        <Check path={policy('retry', 'refresh')} label="Retry at the newest commit" />
      </Section>
    </Card>
  );
}

function More() {
  return (
    <Card title="More">
      <Section title="Ignored differences" paths={[['spec', 'ignoreDifferences']]}>
        <Rows
          path={['spec', 'ignoreDifferences']}
          label="Fields that may differ from Git"
          noun="ignored difference"
          blank={{ kind: '' }}
        >
          {(at) => (
            <>
              <Text path={at('group')} label="Group" placeholder="apps" />
              <Text path={at('kind')} label="Kind" required placeholder="Deployment" />
              <Text path={at('name')} label="Name" />
              <Text path={at('namespace')} label="Namespace" />
              <Lines path={at('jsonPointers')} label="JSON pointers" placeholder="/spec/replicas" />
              <Lines path={at('jqPathExpressions')} label="jq paths" />
              <Lines path={at('managedFieldsManagers')} label="Field managers" />
            </>
          )}
        </Rows>
      </Section>
      <Section title="Info" paths={[['spec', 'info']]}>
        <Rows
          path={['spec', 'info']}
          label="Links and notes on the Application's page"
          noun="info"
          blank={{ name: '', value: '' }}
        >
          {(at) => (
            <>
              <Text path={at('name')} label="Name" required />
              <Text path={at('value')} label="Value" required />
            </>
          )}
        </Rows>
      </Section>
      <Section
        title="Labels and annotations"
        paths={[
          ['metadata', 'labels'],
          ['metadata', 'annotations'],
        ]}
      >
        <Pairs path={['metadata', 'labels']} label="Labels" noun="label" />
        <Pairs path={['metadata', 'annotations']} label="Annotations" noun="annotation" />
      </Section>
    </Card>
  );
}

export function ApplicationForm({ isNew }: { isNew: boolean }) {
  const { value, edit } = useForm();
  const sources = sourcePaths(value);
  const hasMany = sources.length > 1;
  return (
    <>
      <General isNew={isNew} />
      {sources.map((path, index) => (
        <SourceFields
          // What a source has set aside must not pass to the one that moves up into its place.
          key={`${index} of ${sources.length}`}
          path={path}
          title={hasMany ? `Source ${index + 1}` : 'Source'}
          onRemove={hasMany ? () => edit([path, undefined]) : undefined}
        />
      ))}
      <Button className="more" tone="quiet" icon={Plus} onClick={() => edit(...addSource(value))}>
        Add another source
      </Button>
      <Destination />
      <SyncPolicy />
      <More />
    </>
  );
}
