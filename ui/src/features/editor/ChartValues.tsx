import { useMemo, useState } from 'react';
import { Button } from '../../components/Button';
import { Yaml } from '../../components/Code';
import { useFirst } from '../../components/Data';
import { CheckField, SearchField, TextField } from '../../components/Field';
import { ErrorNotice, Notice } from '../../components/Notice';
import type { HelmParameter } from '../../api/generated';
import { listAt, textAt, valueAt, type Path } from '../../domain/objects';
import { read } from './document';
import { Section, useForm } from './fields';
import { flattened, isInList, setParameter } from './sources';
import { useDetails } from './useDetails';

function ValueFiles({ path, offered }: { path: Path; offered: string[] }) {
  const { value, edit } = useForm();
  const chosen = listAt(value, path);
  const toggle = (file: string, isOn: boolean) =>
    edit(isOn ? [[...path, chosen.length], file] : [[...path, chosen.indexOf(file)], undefined]);
  return (
    <fieldset>
      <legend>The chart's value files</legend>
      <div className="columns">
        {offered.map((file) => (
          <CheckField key={file} label={file} value={chosen.includes(file)} onChange={(isOn) => toggle(file, isOn)} />
        ))}
      </div>
    </fieldset>
  );
}

function Parameters({ helm, offered }: { helm: Path; offered: HelmParameter[] }) {
  const { value, edit } = useForm();
  const [search, setSearch] = useState('');
  const path = [...helm, 'parameters'];
  const set = new Map(listAt(value, path).map((one) => [textAt(one, ['name']), textAt(one, ['value'])]));
  const [object, text] = [valueAt(value, [...helm, 'valuesObject']), textAt(value, [...helm, 'values'])];
  const inline = useMemo(() => new Map(flattened(object ?? read(text).value ?? {})), [object, text]);
  const [shown, more] = useFirst(
    offered.filter(({ name = '' }) => name.toLowerCase().includes(search.toLowerCase())),
    12,
  );
  function hintFor(name: string, byDefault: string) {
    if (isInList(name)) return 'Part of a list, which is set as a whole under Values.';
    if (inline.has(name)) return `Values sets it to ${inline.get(name)}. Default: ${byDefault || 'empty'}`;
    return `Default: ${byDefault || 'empty'}`;
  }
  return (
    <fieldset className="stack">
      <legend>The chart's parameters</legend>
      {/* Enter in a form's field would save it. */}
      <div onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}>
        <SearchField label="Find a parameter" value={search} onChange={setSearch} />
      </div>
      <div className="columns offered">
        {shown.map(({ name = '', value: byDefault = '' }) => (
          <TextField
            key={name}
            label={name}
            hint={hintFor(name, byDefault)}
            placeholder={inline.get(name) ?? byDefault}
            disabled={isInList(name)}
            value={set.get(name) ?? ''}
            onChange={(text) => edit(setParameter(value, path, name, text))}
          />
        ))}
      </div>
      {shown.length === 0 && <p className="muted">No parameter has that name.</p>}
      {more}
    </fieldset>
  );
}

/** What the chart itself offers. Choosing or typing here writes into the source's value files and parameters. */
export function ChartValues({ source }: { source: Path }) {
  const { value, original } = useForm();
  const helm = [...source, 'helm'];
  // The server finds `$NAME/…` only through the sources that are saved.
  const saved = listAt(original, ['spec', 'sources']).map((other) => `$${textAt(other, ['ref'])}/`);
  const valueFiles = listAt(value, [...helm, 'valueFiles'])
    .map(String)
    .filter((file) => !file.startsWith('$') || saved.some((prefix) => file.startsWith(prefix)));
  const { details, error, isOld, button } = useDetails(
    source,
    valueFiles.length > 0 ? { helm: { valueFiles } } : {},
    true,
  );
  const chart = details?.helm;
  const files = chart?.valueFiles?.filter((file) => file !== 'values.yaml') ?? [];
  return (
    <>
      <div className="row">
        <Button {...button}>{chart ? 'Read the chart again' : "Read the chart's values"}</Button>
        {chart && isOld && <small>The defaults below are from before your last change.</small>}
      </div>
      <ErrorNotice error={error} />
      {details && !chart && <Notice tone="muted">Helm does not render this path. Its type is {details.type}.</Notice>}
      {files.length > 0 && <ValueFiles path={[...helm, 'valueFiles']} offered={files} />}
      {chart?.parameters?.length ? (
        <Parameters helm={helm} offered={chart.parameters} />
      ) : (
        chart && <p className="muted">The chart has no values.</p>
      )}
      {chart?.values && (
        <Section title="The chart's values.yaml" paths={[]}>
          <Yaml label="values.yaml" text={chart.values} />
        </Section>
      )}
    </>
  );
}
