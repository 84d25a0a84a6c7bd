import { useEffect, useEffectEvent, useState } from 'react';
import type { ApplicationList } from '../../api/generated';
import { SearchField, TextField } from '../../components/Field';
import { toggled, useIsNarrow, useUrlParams } from '../../components/hooks';
import { Status } from '../../components/Status';
import { clusterLabel } from '../../domain/application';
import { formatCount } from '../../domain/words';
import { FACETS, valuesOf, type Facet } from './filters';

const MOST_VALUES = 8;

/** A parameter that is typed. It reaches the address once the typing pauses. */
export function useTypedParam(name: string, delayMs: number) {
  const { params, setParams } = useUrlParams();
  const [draft, setDraft] = useState<string>();
  const commit = useEffectEvent(() => {
    setParams({ [name]: draft }, { replace: true });
    setDraft(undefined);
  });
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => commit(), delayMs);
    return () => clearTimeout(timer);
  }, [draft, delayMs]);
  return { value: draft ?? params.get(name) ?? '', onChange: setDraft };
}

function FacetGroup({
  facet: { param, label, states, labels },
  counts = {},
  names = {},
}: {
  facet: Facet;
  counts?: Record<string, number>;
  /** Of clusters, by address. */
  names?: Record<string, string>;
}) {
  const { params, setParams } = useUrlParams();
  const [search, setSearch] = useState('');
  const isNarrow = useIsNarrow();
  const nameOf = (value: string) => (Object.hasOwn(names, value) && names[value]) || clusterLabel(value);
  // The page's address may give a cluster by its name.
  const addressOf = (value: string) => Object.keys(names).find((address) => names[address] === value) ?? value;
  const chosen = new Set(valuesOf(params, param).map(addressOf));
  const countOf = (value: string) => (Object.hasOwn(counts, value) ? (counts[value] ?? 0) : 0);
  const occurring =
    states?.filter((state) => countOf(state) > 0) ??
    Object.keys(counts)
      .filter(Boolean)
      .sort((a, b) => countOf(b) - countOf(a));
  const offered = occurring
    .filter((value) => `${value} ${nameOf(value)}`.toLowerCase().includes(search.toLowerCase()))
    .slice(0, MOST_VALUES);
  const values = [...new Set([...offered, ...chosen])];
  const choose = (value: string) => {
    setParams({ [param]: [...toggled(chosen, value)].join(',') });
    if (!isNarrow) scrollTo(0, 0);
  };
  if (values.length === 0 && !search) return null;
  return (
    <fieldset className="facet">
      <legend>{label}</legend>
      {(occurring.length > MOST_VALUES || search) && (
        <SearchField label={`Find among ${formatCount(occurring.length)}`} value={search} onChange={setSearch} />
      )}
      {values.map((value) => (
        <label key={value}>
          <input type="checkbox" checked={chosen.has(value)} onChange={() => choose(value)} />
          <span className="clip grow" title={value}>
            {states ? <Status value={value} label={labels?.[value]} /> : nameOf(value)}
          </span>
          <span className="muted figure">{formatCount(countOf(value))}</span>
        </label>
      ))}
    </fieldset>
  );
}

export function FilterPanel({ list }: { list?: ApplicationList }) {
  return (
    <aside className="filters" aria-label="Filters">
      {FACETS.map((facet) => (
        <FacetGroup
          key={facet.param}
          facet={facet}
          counts={list?.facets?.[facet.counts]}
          names={facet.counts === 'clusters' ? list?.clusterNames : undefined}
        />
      ))}
      <TextField label="Labels" placeholder="team=shop,tier!=dev" {...useTypedParam('labels', 600)} />
    </aside>
  );
}
