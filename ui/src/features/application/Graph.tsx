import { Minus, Plus, ZoomIn, ZoomOut } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Application } from '../../api/generated';
import { Button } from '../../components/Button';
import { useFirst } from '../../components/Data';
import { toggled, useUrlParams } from '../../components/hooks';
import { Status, toneOf } from '../../components/Status';
import { healthOf, syncOf } from '../../domain/application';
import { labelOf } from '../../domain/objects';
import { ItemHealth, ItemSync, reasonOf } from './ItemStatus';
import { KindIcon } from './KindIcon';
import { edgeOf, graphWidth, layOut, NODE } from './layout';
import { needsAttention, type Item } from './tree';

function edgeTone(item: Item): string {
  const health = item.health?.status ?? 'Healthy';
  return needsAttention(item) ? `edge-${health === 'Healthy' ? 'warn' : toneOf(health)}` : '';
}

/** A long name loses its middle, since the Pods of one workload differ only at the end. */
function NodeName({ name = '' }: { name?: string }) {
  if (name.length < 24) return <strong className="clip">{name}</strong>;
  return (
    <>
      <span className="unseen">{name}</span>
      <strong className="node-name" aria-hidden="true">
        <span className="clip">{name.slice(0, -6)}</span>
        {name.slice(-6)}
      </strong>
    </>
  );
}

/** `scale` is that of the text, with which the boxes grow. */
export function Graph({ application, roots, scale }: { application: Application; roots: Item[]; scale: number }) {
  const { hrefWith } = useUrlParams();
  const [flipped, setFlipped] = useState<ReadonlySet<string>>(new Set());
  const [zoom, setZoom] = useState(10);
  const layout = useMemo(() => layOut(roots, flipped), [roots, flipped]);
  const [placed, more] = useFirst(layout.placed, 600);
  const width = graphWidth(layout.columns);
  const height = (placed.at(-1)?.row ?? 0) * NODE.rowStep + NODE.height;
  const boxAt = (column: number, row: number) => ({
    left: column * NODE.columnStep * scale,
    top: row * NODE.rowStep * scale,
    width: NODE.width * scale,
    height: NODE.height * scale,
  });
  return (
    <>
      <div className="graph-frame">
        <div className="graph-zoom segments">
          <Button icon={ZoomOut} label="Zoom out" onClick={() => setZoom(Math.max(4, zoom - 1))} />
          <Button icon={ZoomIn} label="Zoom in" onClick={() => setZoom(Math.min(14, zoom + 1))} />
        </div>
        <div className="graph-scroll">
          <div className="graph" style={{ width: width * scale, height: height * scale, zoom: zoom / 10 }}>
            <svg className="edges" viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
              <path d={placed.map(edgeOf).join('')} />
            </svg>
            <ul aria-label="Resource graph">
              <li style={boxAt(0, 0)} aria-level={1}>
                <Link className="node" href={hrefWith({ tab: 'details' })}>
                  <KindIcon kind="Application" />
                  <small className="clip">Application</small>
                  <strong className="clip">{application.metadata.name}</strong>
                  <span className="node-states">
                    <Status value={healthOf(application)} />
                    <Status value={syncOf(application)} />
                  </span>
                </Link>
              </li>
              {placed.map(({ item, column, row, isFolded }) => (
                <li key={item.key} style={boxAt(column, row)} aria-level={column + 1}>
                  <Link
                    className={`node ${edgeTone(item)} ${item.isLive ? '' : 'absent'}`}
                    href={hrefWith({ node: item.key })}
                    title={[labelOf(item), item.health?.message].filter(Boolean).join('\n')}
                  >
                    <KindIcon kind={item.kind} />
                    <small className="clip">{[item.kind, reasonOf(item)].filter(Boolean).join(' · ')}</small>
                    <NodeName name={item.name} />
                    <span className="node-states">
                      <ItemHealth item={item} />
                      <ItemSync item={item} />
                    </span>
                  </Link>
                  {item.children.length > 0 && (
                    <button
                      type="button"
                      className="node-fold"
                      aria-expanded={!isFolded}
                      aria-label={`${item.children.length} under ${labelOf(item)}`}
                      onClick={() => setFlipped(toggled(flipped, item.key))}
                    >
                      {isFolded ? (
                        <>
                          <Plus />
                          {item.children.length}
                        </>
                      ) : (
                        <Minus />
                      )}
                    </button>
                  )}
                </li>
              ))}
            </ul>
          </div>
        </div>
      </div>
      {more}
    </>
  );
}
