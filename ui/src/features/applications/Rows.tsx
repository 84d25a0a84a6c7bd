import { ArrowDown, ArrowUp, CircleAlert } from 'lucide-react';
import { memo } from 'react';
import { Holds, OperationStatus } from '../../components/OperationStatus';
import { Status } from '../../components/Status';
import { clusterLabel, healthOf, idOf, syncOf } from '../../domain/application';
import { FavouriteButton } from './FavouriteButton';
import {
  errorOf,
  NameLink,
  OperationTime,
  SelectBox,
  sourceText,
  SyncButton,
  type ItemActions,
  type ItemProps,
} from './parts';
import { keysOf, usePages, type Listing } from './usePages';

const COLUMNS: [heading: string, sort?: string][] = [
  ['Name', 'name'],
  ['Project', 'project'],
  ['Sync', 'sync'],
  ['Health', 'health'],
  ['Last operation', 'syncedAt'],
  ['Destination'],
];

const Row = memo(function Row({ index, ...props }: ItemProps & { index: number }) {
  const { application, activity, isSelected } = props;
  const [error, { destination = {} }] = [errorOf(application), application.spec];
  const cluster = clusterLabel(destination.name || destination.server || '');
  return (
    <tr aria-rowindex={index + 2} className={isSelected ? 'selected' : undefined}>
      <td>
        <SelectBox {...props} />
      </td>
      <td>
        <NameLink application={application} />
        {error ? (
          <small className="bad clip" title={error.message}>
            <CircleAlert /> {error.type}
          </small>
        ) : activity?.pause || activity?.rollback ? (
          <small className="clip holds">
            <Holds activity={activity} />
          </small>
        ) : (
          <small className="clip">{sourceText(application)}</small>
        )}
      </td>
      <td>
        <span className="clip" title={application.spec.project}>
          {application.spec.project}
        </span>
      </td>
      <td>
        <Status value={syncOf(application)} />
      </td>
      <td>
        <Status value={healthOf(application)} />
      </td>
      <td>
        <OperationStatus application={application} activity={activity} />
        <small className="clip under-status">
          <OperationTime {...props} />
        </small>
      </td>
      <td>
        <bdi className="clip" title={destination.namespace}>
          {destination.namespace}
        </bdi>
        <small className="clip" title={cluster}>
          {cluster}
        </small>
      </td>
      <td>
        <FavouriteButton application={application} />
        <SyncButton {...props} />
      </td>
    </tr>
  );
});

interface Props extends ItemActions {
  listing: Listing;
  selected: ReadonlyMap<string, unknown>;
  onSort: (sort: string) => void;
}

export function Rows({ listing, selected, onSort, ...actions }: Props) {
  const { frame, items, total, above, below } = usePages<HTMLTableSectionElement>(listing, { rowRem: 3.5 });
  const [keys, { sort }] = [keysOf(items), listing.query];
  return (
    <div className="table-frame app-table">
      <table className="table" aria-label="Applications" aria-rowcount={total + 1}>
        <thead>
          <tr aria-rowindex={1}>
            <th scope="col">
              <span className="unseen">Selected</span>
            </th>
            {COLUMNS.map(([heading, key]) => (
              <th
                key={heading}
                scope="col"
                aria-sort={sort === key ? 'ascending' : sort === `-${key}` ? 'descending' : undefined}
              >
                {key ? (
                  <button type="button" onClick={() => onSort(sort === key ? `-${key}` : key)}>
                    {heading}
                    {sort === key ? <ArrowUp /> : sort === `-${key}` && <ArrowDown />}
                  </button>
                ) : (
                  heading
                )}
              </th>
            ))}
            <th scope="col">
              <span className="unseen">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody ref={frame}>
          <tr aria-hidden="true" className="spacer" style={{ height: above }} />
          {items.map(({ index, application, activity }, at) =>
            application ? (
              <Row
                key={keys[at]}
                index={index}
                application={application}
                activity={activity}
                isSelected={selected.has(idOf(application))}
                {...actions}
              />
            ) : (
              <tr key={keys[at]} className="placeholder" aria-hidden="true">
                <td colSpan={COLUMNS.length + 2} />
              </tr>
            ),
          )}
          <tr aria-hidden="true" className="spacer" style={{ height: below }} />
        </tbody>
      </table>
    </div>
  );
}
