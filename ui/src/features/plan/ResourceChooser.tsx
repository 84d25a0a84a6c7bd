import { useState } from 'react';
import type { PreviewChange, PreviewResource } from '../../api/generated';
import { Button } from '../../components/Button';
import { useFirst } from '../../components/Data';
import { SearchField } from '../../components/Field';
import { toggled } from '../../components/hooks';
import { Status } from '../../components/Status';
import { keyOf, labelOf } from '../../domain/objects';
import { ObjectLabel } from './ObjectLabel';

interface Props {
  /** Those of the planned revision, which the Application's status may not know yet. */
  resources: PreviewResource[];
  changes?: PreviewChange[];
  /** Absent for all. */
  chosen?: ReadonlySet<string>;
  onChange: (chosen?: ReadonlySet<string>) => void;
}

/** What the plan does with the object, or else how it stands. */
function Fate({ resource, verb }: { resource: PreviewResource; verb?: string }) {
  if (verb) return <Status value={verb === 'delete' ? 'Deleting' : 'OutOfSync'} label={`To ${verb}`} />;
  return resource.requiresPruning ? (
    <Status value="PruneSkipped" label="Not pruned" />
  ) : (
    <Status value={resource.status} />
  );
}

export function ResourceChooser({ resources, changes = [], chosen, onChange }: Props) {
  const verbs = new Map(changes.filter(({ hook }) => !hook).map((change) => [keyOf(change), change.verb]));
  const [search, setSearch] = useState('');
  const [shown, more] = useFirst(
    resources.filter((resource) => labelOf(resource).toLowerCase().includes(search.toLowerCase())),
    50,
  );
  const current = chosen ?? new Set(resources.map(keyOf));
  const choose = (keys: Set<string>) =>
    onChange(resources.every((resource) => keys.has(keyOf(resource))) ? undefined : keys);
  return (
    <>
      <div className="row" role="group" aria-label="Choose">
        <Button onClick={() => onChange(undefined)}>All</Button>
        <Button onClick={() => choose(new Set(resources.filter(({ status }) => status === 'OutOfSync').map(keyOf)))}>
          Out of sync
        </Button>
        <Button onClick={() => onChange(new Set())}>None</Button>
      </div>
      {resources.length > 10 && <SearchField label="Find an object" value={search} onChange={setSearch} />}
      <div>
        {shown.map((resource) => (
          <label key={keyOf(resource)} className="chooser-row">
            <input
              type="checkbox"
              checked={current.has(keyOf(resource))}
              onChange={() => choose(toggled(current, keyOf(resource)))}
            />
            <span className="grow">
              <ObjectLabel object={resource} />
            </span>
            <Fate resource={resource} verb={verbs.get(keyOf(resource))} />
          </label>
        ))}
      </div>
      {more}
      {chosen && <small>A sync of chosen objects runs no hooks, and adds nothing to the history.</small>}
    </>
  );
}
