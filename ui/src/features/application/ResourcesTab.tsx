import { List, Network, PackageOpen, SearchX } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Application } from '../../api/generated';
import { useFirst } from '../../components/Data';
import { CheckField, SearchField } from '../../components/Field';
import { useIsNarrow, useUrlParams } from '../../components/hooks';
import { Segments } from '../../components/Navigation';
import { Empty } from '../../components/Notice';
import { Time } from '../../components/Time';
import { labelOf } from '../../domain/objects';
import { Graph } from './Graph';
import { ItemHealth, ItemSync, reasonOf } from './ItemStatus';
import { KindIcon } from './KindIcon';
import { graphWidth, layOut } from './layout';
import { isSpent, matching, needsAttention, without, type Item } from './tree';
import { useRoom } from './useRoom';

/** From the Application to a Deployment's Pods. */
const USUAL_COLUMNS = 4;

interface Props {
  application: Application;
  roots: Item[];
}

function ResourceList({ roots }: { roots: Item[] }) {
  const { hrefWith } = useUrlParams();
  const [placed, more] = useFirst(layOut(roots).placed, 300);
  return (
    <>
      <ul className="resource-list" aria-label="Resources">
        {placed.map(({ item, column }) => (
          <li key={item.key} aria-level={column}>
            <Link href={hrefWith({ node: item.key })} style={{ paddingLeft: `${column * 0.9}rem` }}>
              <KindIcon kind={item.kind} />
              <span className="grow">
                <small className="clip">
                  {[item.kind, item.namespace, reasonOf(item)].filter(Boolean).join(' · ')}
                </small>
                <strong className="clip">
                  <bdi>{item.name}</bdi>
                </strong>
              </span>
              <span className="resource-states">
                <span>
                  <ItemSync item={item} />
                </span>
                <span>
                  <ItemHealth item={item} />
                </span>
              </span>
              <small className="resource-age">
                <Time value={item.createdAt} />
              </small>
            </Link>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

function Resources({ application, roots, room }: Props & { room: { width: number; scale: number } }) {
  const { params, setParams } = useUrlParams();
  const [[search, setSearch], [onlyTroubled, setOnlyTroubled], [showsSpent, setShowsSpent]] = [
    useState(''),
    useState(false),
    useState(false),
  ];
  // Large text leaves the graph as little room as a phone does, and the list shows all.
  const isNarrow = useIsNarrow() || (room.scale > 1 && graphWidth(USUAL_COLUMNS) * room.scale > room.width);
  const view = (params.get('view') ?? (isNarrow ? 'list' : 'tree')) === 'list' ? 'list' : 'tree';
  const hasSpent = useMemo(() => matching(roots, isSpent).length > 0, [roots]);
  const shown = useMemo(() => {
    const matches = (item: Item) =>
      labelOf(item).toLowerCase().includes(search.trim().toLowerCase()) && (!onlyTroubled || needsAttention(item));
    return matching(showsSpent ? roots : without(roots, isSpent), matches);
  }, [roots, search, onlyTroubled, showsSpent]);

  if (roots.length === 0)
    return (
      <Empty icon={PackageOpen} title="No objects">
        The source declares nothing, or has not been read yet.
      </Empty>
    );
  return (
    <>
      <div className="toolbar">
        <SearchField label="Kind or name" value={search} onChange={setSearch} />
        <CheckField label="Needs attention" value={onlyTroubled} onChange={setOnlyTroubled} />
        {hasSpent && <CheckField label="Earlier revisions" value={showsSpent} onChange={setShowsSpent} />}
        <span className="grow" />
        <Segments
          label="View"
          value={view}
          onChange={(view) => setParams({ view }, { replace: true })}
          options={[
            ['tree', 'Graph', Network],
            ['list', 'List', List],
          ]}
        />
      </div>
      {shown.length === 0 ? (
        <Empty icon={SearchX} title={search ? 'No object matches' : 'No object needs attention'} />
      ) : view === 'list' ? (
        <ResourceList roots={shown} />
      ) : (
        <Graph application={application} roots={shown} scale={room.scale} />
      )}
    </>
  );
}

export function ResourcesTab(props: Props) {
  const [probe, room] = useRoom();
  return (
    <div className="stack resources">
      <div ref={probe} className="text-probe" aria-hidden="true" />
      <Resources {...props} room={room} />
    </div>
  );
}
