import { useState } from 'react';
import type { SourceParameterAnnouncement as Announcement } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { pairs } from '../../components/Data';
import { ErrorNotice } from '../../components/Notice';
import { listAt, textAt, valueAt, type Path } from '../../domain/objects';
import { Lines, Pairs, Rows, Text, useForm } from './fields';
import { useDetails } from './useDetails';

const SHAPES = ['array', 'map', 'string'] as const;

const shapeOf = ({ collectionType }: Announcement) => SHAPES.find((shape) => shape === collectionType) ?? 'string';

function Parameter({ at, announced }: { at: (...field: string[]) => Path; announced: Announcement[] }) {
  const { value } = useForm();
  const own = announced.find(({ name }) => name === textAt(value, at('name')));
  const present = SHAPES.find((shape) => valueAt(value, at(shape)) !== undefined);
  // An emptied list leaves the YAML, and its field must stay.
  const [last, setLast] = useState(present);
  if (present && present !== last) setLast(present);
  const shape = present ?? (own ? shapeOf(own) : last);
  return (
    <>
      <Text path={at('name')} label="Name" required suggestions={announced.map(({ name = '' }) => name)} />
      {shape === 'array' && <Lines path={at('array')} label="Items" />}
      {shape === 'map' && <Pairs path={at('map')} label="Entries" noun="entry" />}
      {shape !== 'array' && shape !== 'map' && (
        <Text
          path={at('string')}
          label="Value"
          stays
          suggestions={own?.itemType === 'boolean' ? ['true', 'false'] : undefined}
        />
      )}
    </>
  );
}

function Announced({ path, parameter }: { path: Path; parameter: Announcement }) {
  const { value, edit } = useForm();
  const { name, title, tooltip, required, string = '', array = [], map = {} } = parameter;
  const [set, shape] = [listAt(value, path), shapeOf(parameter)];
  const isSet = set.some((one) => textAt(one, ['name']) === name);
  const byDefault = { string, array: array.join(', '), map: pairs(map).join(', ') }[shape];
  return (
    <li className="row">
      <div className="grow text">
        <p>
          {title && <strong>{title} </strong>}
          <code>{name}</code> {required && <span className="chip">required</span>}
        </p>
        <small>{[tooltip, byDefault && `Default: ${byDefault}`].filter(Boolean).join(' · ')}</small>
      </div>
      <Button
        aria-label={`Set ${name}`}
        disabled={isSet}
        onClick={() => edit([[...path, set.length], { name, [shape]: { string, array, map }[shape] }])}
      >
        Set
      </Button>
    </li>
  );
}

export function PluginFields({ source }: { source: Path }) {
  const { value } = useForm();
  const at = (...field: string[]) => [...source, 'plugin', ...field];
  const names = useCall('settings.GetPlugins', {}).data?.plugins?.map(({ name = '' }) => name);
  const plugin = valueAt(value, at());
  const { details, error, button } = useDetails(source, { plugin: plugin ?? {} }, Boolean(plugin));
  const announced = details?.plugin?.parametersAnnouncement ?? [];
  return (
    <>
      <Text path={at('name')} label="Plugin name" placeholder="The one that claims the path" suggestions={names} />
      <div className="row">
        <Button {...button}>{details ? 'Ask the plugin again' : 'Ask the plugin for its parameters'}</Button>
      </div>
      <ErrorNotice error={error} />
      {details && announced.length === 0 && <p className="muted">The plugin announces no parameters.</p>}
      {announced.length > 0 && (
        <ul className="announced" aria-label="Announced parameters">
          {announced.map((parameter, index) => (
            <Announced key={index} path={at('parameters')} parameter={parameter} />
          ))}
        </ul>
      )}
      <Rows path={at('parameters')} label="Parameters" noun="parameter" blank={{ name: '', string: '' }}>
        {(at) => <Parameter at={at} announced={announced} />}
      </Rows>
      <Rows path={at('env')} label="Environment" noun="variable" blank={{ name: '', value: '' }}>
        {(at) => (
          <>
            <Text path={at('name')} label="Name" required />
            <Text path={at('value')} label="Value" stays />
          </>
        )}
      </Rows>
    </>
  );
}
