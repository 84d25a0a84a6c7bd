import { ChevronRight, Info, Trash2 } from 'lucide-react';
import type { PreviewEffect } from '../../api/generated';
import { useFirst } from '../../components/Data';
import { Notice } from '../../components/Notice';
import { Status } from '../../components/Status';
import { keyOf, labelOf } from '../../domain/objects';
import { counted, formatCount } from '../../domain/words';
import { KeptList } from './KeptList';
import { ObjectLabel } from './ObjectLabel';
import './plan.css';

function Effect({ effect }: { effect: PreviewEffect }) {
  const { deleted = [], kept = [], note, problem } = effect;
  const [shown, more] = useFirst(deleted, 20);

  const [owner, isHarmful] = [`the ${labelOf(effect)}`, deleted.length > 0 || Boolean(problem)];
  return (
    <div className={`changes ${isHarmful ? 'changes-delete' : ''}`}>
      <h3 className={isHarmful ? 'bad' : undefined}>
        {isHarmful ? <Trash2 /> : <Info />}
        <span className="text">
          {problem
            ? `What goes with ${owner} is unknown`
            : deleted.length > 0
              ? `${formatCount(deleted.length)} more to delete with ${owner}`
              : note
                ? `Nothing more was found in ${owner}`
                : `Nothing more is deleted with ${owner}`}
        </span>
      </h3>
      <ul>
        {shown.map((object) => (
          <li key={object.uid} className="effect-row">
            <span className="change-text">
              <ObjectLabel object={object} />
            </span>
            {object.needsApproval && <Status value="Confirm" label="Needs an approval" />}
          </li>
        ))}
      </ul>
      {more}
      {(problem || note) && <p className="effect-row muted text">{problem ? `Because ${problem}.` : note}</p>}
      {kept.length > 0 && (
        <details>
          <summary className="effect-row">
            <ChevronRight className="chevron" /> {counted(kept.length, 'object')} kept
          </summary>
          <KeptList kept={kept} atFirst={5} />
        </details>
      )}
    </div>
  );
}

/** What goes with the child Applications, ApplicationSets, Namespaces and CRDs that a plan deletes. */
export function Effects({ effects = [] }: { effects?: PreviewEffect[] }) {
  const [shown, more] = useFirst(effects, 20);
  const [denied, moreDenied] = useFirst(
    effects.filter(({ denial }) => denial),
    5,
  );
  return (
    <>
      {denied.map((effect, index) => (
        <Notice key={index} tone="bad">
          <p className="text">
            <strong>Denied:</strong> the {labelOf(effect)} may not be deleted, because of {effect.denial}
          </p>
        </Notice>
      ))}
      {moreDenied}
      {shown.map((effect, index) => (
        <Effect key={`${keyOf(effect)} ${index}`} effect={effect} />
      ))}
      {more}
    </>
  );
}
