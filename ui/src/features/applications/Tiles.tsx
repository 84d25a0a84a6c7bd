import { CircleAlert, Folder, GitBranch, Server } from 'lucide-react';
import { memo } from 'react';
import { Holds, OperationStatus } from '../../components/OperationStatus';
import { Status, toneOf } from '../../components/Status';
import { awaitsApproval, destinationLabel, healthOf, idOf, isAutomated, syncOf } from '../../domain/application';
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

const Tile = memo(function Tile(props: ItemProps) {
  const { application, activity, isSelected } = props;
  const [health, sync, error] = [healthOf(application), syncOf(application), errorOf(application)];
  const tone = error ? 'bad' : awaitsApproval(application) ? 'held' : toneOf(health === 'Healthy' ? sync : health);
  return (
    <li className={`tile edge-${tone} ${isSelected ? 'selected' : ''}`}>
      <div className="tile-head">
        <SelectBox {...props} />
        <NameLink application={application} />
        <FavouriteButton application={application} />
        <SyncButton {...props} />
      </div>
      <div className="row">
        <Status value={sync} label={sync === 'Unknown' ? 'Sync unknown' : sync} />
        <Status value={health} label={health === 'Unknown' ? 'Health unknown' : health} />
      </div>
      <div className="tile-facts">
        <Folder aria-label="Project" />
        <span className="clip holds">
          {application.spec.project} ·{' '}
          {activity?.pause || activity?.rollback ? (
            <Holds activity={activity} />
          ) : isAutomated(application) ? (
            'auto-sync'
          ) : (
            'manual sync'
          )}
        </span>
        <GitBranch aria-label="Source" />
        <bdi className="clip">{sourceText(application)}</bdi>
        <Server aria-label="Destination" />
        <bdi className="clip">{destinationLabel(application.spec.destination)}</bdi>
      </div>
      <div className="tile-foot">
        <OperationStatus application={application} activity={activity} />
        {error ? (
          <span className="bad clip" title={error.message}>
            <CircleAlert /> {error.type}
          </span>
        ) : (
          <OperationTime {...props} />
        )}
      </div>
    </li>
  );
});

export function Tiles({
  listing,
  selected,
  ...actions
}: ItemActions & { listing: Listing; selected: ReadonlyMap<string, unknown> }) {
  const { frame, items, perRow, rowHeight, above, below } = usePages<HTMLUListElement>(listing, {
    rowRem: 12.5,
    narrowestRem: 19,
  });
  const keys = keysOf(items);
  return (
    <ul
      ref={frame}
      className="tiles"
      aria-label="Applications"
      style={{
        gridTemplateColumns: `repeat(${perRow}, minmax(0, 1fr))`,
        gridAutoRows: rowHeight,
        paddingTop: above,
        paddingBottom: below,
      }}
    >
      {items.map(({ application, activity }, at) =>
        application ? (
          <Tile
            key={keys[at]}
            application={application}
            activity={activity}
            isSelected={selected.has(idOf(application))}
            {...actions}
          />
        ) : (
          <li key={keys[at]} className="tile placeholder" />
        ),
      )}
    </ul>
  );
}
