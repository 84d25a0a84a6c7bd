import { useState } from 'react';
import type { Application, ApplicationQuery } from '../../api/generated';
import { useCall } from '../../api/queries';
import { idOf } from '../../domain/application';
import { MOST_NAMES, onlyNamed } from './filters';

/** The server answers this many questions about rights at once. */
export const MOST_SELECTED = 10_000;

export type Selection = ReadonlyMap<string, Application>;

export const allMatching = (query: ApplicationQuery): ApplicationQuery => ({
  ...query,
  limit: MOST_SELECTED,
  fields: 'items.metadata.name,items.metadata.namespace,items.spec.project',
});

/**
 * A selection holds only what the list shows. An Application leaves it when the filters change, or when it no longer
 * matches them. Only the server can tell, since the browser has just the pages in view.
 */
export function useSelection(query: ApplicationQuery) {
  const [selected, setSelected] = useState<Selection>(new Map());
  const ids = [...selected.keys()];
  const asked = ids.length > MOST_NAMES ? query : { ...query, names: onlyNamed(ids, query.names) };
  const { data } = useCall('application.List', allMatching(asked), { enabled: ids.length > 0, gcTime: 0 });
  const matching = data && new Set(data.items?.map(idOf));
  if (matching && !ids.every((id) => matching.has(id)))
    setSelected(new Map([...selected].filter(([id]) => matching.has(id))));
  return { selected, setSelected, isChecked: matching !== undefined };
}
