import { useState } from 'react';
import type { ResourceStatus } from '../../api/generated';
import { Button } from '../../components/Button';
import { useFirst } from '../../components/Data';
import { SearchField } from '../../components/Field';
import { toggled } from '../../components/hooks';
import { Status } from '../../components/Status';
import { keyOf, labelOf } from '../../domain/objects';
import { ObjectLabel } from './PlanView';

interface Props {
  resources: ResourceStatus[];
  /** Absent for all. */
  chosen?: ReadonlySet<string>;
  onChange: (chosen?: ReadonlySet<string>) => void;
}

export function ResourceChooser({ resources, chosen, onChange }: Props) {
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
            <Status value={resource.status ?? 'Unknown'} />
          </label>
        ))}
      </div>
      {more}
      {chosen && <small>A sync of chosen objects runs no hooks, and adds nothing to the history.</small>}
    </>
  );
}
