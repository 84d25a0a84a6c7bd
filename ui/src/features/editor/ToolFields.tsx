import { valueAt, type Path } from '../../domain/objects';
import { ChartValues } from './ChartValues';
import { Check, Lines, NestedYaml, Pairs, Rows, Section, Text, useForm, Whole } from './fields';

const under =
  (source: Path, tool: string) =>
  (...field: string[]) => [...source, tool, ...field];

function JsonnetVariables({ path, label, noun }: { path: Path; label: string; noun: string }) {
  return (
    <Rows path={path} label={label} noun={noun} blank={{ name: '', value: '' }}>
      {(at) => (
        <>
          <Text path={at('name')} label="Name" required />
          <Text path={at('value')} label="Value" stays />
          <Check path={at('code')} label="Is code" />
        </>
      )}
    </Rows>
  );
}

export function DirectoryFields({ source }: { source: Path }) {
  const at = under(source, 'directory');
  return (
    <>
      <Check path={at('recurse')} label="Recurse" hint="Reads the directories below the path too." />
      <div className="columns">
        <Text path={at('include')} label="Include" placeholder="*.yaml" />
        <Text path={at('exclude')} label="Exclude" placeholder="{drafts/*,notes.yaml}" />
      </div>
      <Section title="Jsonnet" paths={[at('jsonnet')]}>
        <JsonnetVariables path={at('jsonnet', 'extVars')} label="External variables" noun="external variable" />
        <JsonnetVariables path={at('jsonnet', 'tlas')} label="Top-level arguments" noun="top-level argument" />
        <Lines path={at('jsonnet', 'libs')} label="Library directories" />
      </Section>
    </>
  );
}

export function HelmFields({ source }: { source: Path }) {
  const at = under(source, 'helm');
  const { value } = useForm();
  const flags = [
    ['ignoreMissingValueFiles', 'Ignore missing value files'],
    ['skipCrds', 'Skip CRDs'],
    ['skipTests', 'Skip tests'],
    ['skipSchemaValidation', 'Skip the values schema'],
    ['passCredentials', 'Pass credentials to all hosts'],
  ] as const;
  return (
    <>
      <Text path={at('releaseName')} label="Release name" placeholder="The Application's name" />
      <Lines path={at('valueFiles')} label="Value files" hint="One to a line. Later ones win." />
      {valueAt(value, at('valuesObject')) === undefined ? (
        <Text path={at('values')} label="Values" rows={6} hint="YAML, which wins over the value files." />
      ) : (
        <NestedYaml path={at('valuesObject')} label="Values" hint="YAML, which wins over the value files." />
      )}
      <ChartValues source={source} />
      <Rows path={at('parameters')} label="Parameters" noun="parameter" blank={{ name: '', value: '' }}>
        {(at) => (
          <>
            <Text path={at('name')} label="Name" required />
            <Text path={at('value')} label="Value" stays />
            <Check path={at('forceString')} label="As text" />
          </>
        )}
      </Rows>
      <Section
        title="More Helm settings"
        paths={['fileParameters', ...flags.map(([field]) => field)].map((field) => at(field))}
      >
        <div className="columns">
          {flags.map(([field, label]) => (
            <Check key={field} path={at(field)} label={label} />
          ))}
        </div>
        <Rows path={at('fileParameters')} label="File parameters" noun="file parameter" blank={{ name: '', path: '' }}>
          {(at) => (
            <>
              <Text path={at('name')} label="Name" required />
              <Text path={at('path')} label="File" required />
            </>
          )}
        </Rows>
      </Section>
    </>
  );
}

export function KustomizeFields({ source }: { source: Path }) {
  const at = under(source, 'kustomize');
  return (
    <>
      <div className="columns">
        <Text path={at('namePrefix')} label="Name prefix" />
        <Text path={at('nameSuffix')} label="Name suffix" />
        <Text path={at('namespace')} label="Namespace override" />
      </div>
      <Lines path={at('images')} label="Images" placeholder="web=registry.example.com/web:1.2" />
      <Rows path={at('replicas')} label="Replicas" noun="replica count" blank={{ name: '', count: 1 }}>
        {(at) => (
          <>
            <Text path={at('name')} label="Workload" required />
            <Whole path={at('count')} label="Count" required />
          </>
        )}
      </Rows>
      <Pairs path={at('commonLabels')} label="Common labels" noun="common label" />
      <Pairs path={at('commonAnnotations')} label="Common annotations" noun="common annotation" />
      <Section title="Patches and components" paths={[at('patches'), at('components')]}>
        <Rows path={at('patches')} label="Patches" noun="patch" blank={{ patch: '' }}>
          {(at) => (
            <>
              <Text path={at('target', 'kind')} label="Target kind" />
              <Text path={at('target', 'name')} label="Target name" />
              <Text path={at('patch')} label="Patch" rows={4} />
            </>
          )}
        </Rows>
        <Lines path={at('components')} label="Components" />
      </Section>
    </>
  );
}
