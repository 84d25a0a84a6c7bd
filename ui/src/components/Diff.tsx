import { UnfoldVertical, UserPen } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { ChangedField } from '../api/generated';
import { changedPart, fold, linesOfPointers, revealed, sideBySide, type Block, type Line } from '../domain/diff';
import { counted } from '../domain/words';
import { manifestYaml, withoutBookkeeping } from '../domain/yaml';
import { Highlighted } from './Code';
import { useFirst } from './Data';
import './code.css';

interface SideProps {
  side: 'left' | 'right';
  line?: Line;
  other?: Line;
  isChanged: boolean;
  manager?: string;
}

function Side({ side, line, other, isChanged, manager }: SideProps) {
  if (!line) return <div className="diff-side absent" />;
  const Mark = side === 'left' ? 'del' : 'ins';
  const [head, middle, tail] = isChanged && other ? changedPart(line.text, other.text) : [line.text, '', ''];
  return (
    <div className={`diff-side ${side} ${isChanged ? 'changed' : 'same'}`}>
      <span className="diff-number">{line.number}</span>
      <span className="diff-sign">{isChanged && (side === 'left' ? '−' : '+')}</span>
      <span className="diff-text">
        {isChanged ? (
          <Mark>
            {head}
            {middle && <mark>{middle}</mark>}
            {tail}
          </Mark>
        ) : (
          <Highlighted line={line.text} />
        )}
        {manager && (
          <span className="diff-manager" title={`Last changed by ${manager}`}>
            <UserPen />
            <bdi>{manager}</bdi>
          </span>
        )}
      </span>
    </div>
  );
}

function Rows({ block, managers }: { block: Block; managers: Map<number | undefined, string | undefined> }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const [rows, more] = useFirst(block.rows, 500);
  if (block.isFolded && !isUnfolded) {
    return (
      <button type="button" className="diff-fold" onClick={() => setUnfolded(true)}>
        <UnfoldVertical />
        {counted(block.rows.length, 'unchanged line')}
      </button>
    );
  }
  return (
    <>
      {rows.map(({ isChanged, left, right }, index) => (
        <div key={index} className="diff-row">
          <Side
            side="left"
            line={left}
            other={right}
            isChanged={isChanged}
            manager={left && managers.get(left.number)}
          />
          <Side side="right" line={right} other={left} isChanged={isChanged} />
        </div>
      ))}
      {more}
    </>
  );
}

interface Props {
  before: unknown;
  after: unknown;
  /** Fields of `before`, with who last wrote each. */
  fields?: ChangedField[];
  afterLabel?: string;
}

export function Diff({ before, after, fields, afterLabel = 'Desired' }: Props) {
  const { blocks, managers } = useMemo(() => {
    const left = manifestYaml(withoutBookkeeping(before));
    const lines = linesOfPointers(left, fields?.map(({ pointer }) => pointer) ?? []);
    return {
      blocks: fold(sideBySide(revealed(left), revealed(manifestYaml(withoutBookkeeping(after))))),
      managers: new Map(lines.map((line, index) => [line, fields?.[index]?.manager])),
    };
  }, [before, after, fields]);
  return (
    <div className={`diff ${before && after ? '' : 'one-sided'}`}>
      <div className="diff-row diff-head">
        {Boolean(before) && <span>− Live{!after && ', to be deleted'}</span>}
        {Boolean(after) && (
          <span>
            + {afterLabel}
            {!before && ', to be created'}
          </span>
        )}
      </div>
      {blocks.map((block, index) => (
        <Rows key={index} block={block} managers={managers} />
      ))}
    </div>
  );
}
