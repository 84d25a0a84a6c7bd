import { ChevronRight, Pencil, Plus, Replace, ShieldCheck, Trash2, Webhook, type LucideIcon } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { PreviewChange, PreviewEffect, PreviewPlan } from '../../api/generated';
import { useFirst } from '../../components/Data';
import { Diff } from '../../components/Diff';
import { Notice } from '../../components/Notice';
import { Status, toneOf, type Tone } from '../../components/Status';
import { keyOf, labelOf } from '../../domain/objects';
import { formatCount } from '../../domain/words';
import { Effects } from './Effects';
import { KeptList } from './KeptList';
import { ObjectLabel } from './ObjectLabel';
import { grouped, type Group } from './plan';
import './plan.css';

export { ObjectLabel };

const HEADINGS: Record<Group, [string, Tone, LucideIcon]> = {
  delete: ['to delete', 'bad', Trash2],
  replace: ['to replace', 'warn', Replace],
  update: ['to update', 'busy', Pencil],
  create: ['to create', 'good', Plus],
  hook: ['to run as hooks', 'muted', Webhook],
};

const VERDICTS: Record<string, string> = { Deny: 'Denied', Confirm: 'Needs an approval', Warn: 'Warning' };

function Change({ change, isReview, startsOpen }: { change: PreviewChange; isReview: boolean; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <li>
      <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <ChevronRight className="chevron" />
          <span className="change-text">
            <ObjectLabel object={change} />
            {isReview && change.uid && (
              <small>
                UID <code>{change.uid}</code>
              </small>
            )}
            {change.heldBy && <small className="text held">Held by {change.heldBy}</small>}
            {isReview && change.reason && <small className="text">Because {change.reason}</small>}
          </span>
          {change.wave !== 0 && <span className="chip">wave {change.wave}</span>}
          {change.needsApproval && !isReview && <Status value="Confirm" label="Needs an approval" />}
        </summary>
        {isOpen && <Diff before={change.before} after={change.after} />}
      </details>
    </li>
  );
}

function ChangeGroup({ group, changes, isReview }: { group: Group; changes: PreviewChange[]; isReview: boolean }) {
  const [heading, tone, Icon] = HEADINGS[group];
  const [shown, more] = useFirst(changes, 100);
  const startsOpen = changes.length <= 3 && (group === 'update' || group === 'replace');
  return (
    <div className={`changes changes-${group}`}>
      <h3 className={tone}>
        <Icon /> {formatCount(changes.length)} {heading}
      </h3>
      <ul>
        {shown.map((change) => (
          <Change
            key={`${keyOf(change)} ${change.hook && changes.indexOf(change)}`}
            change={change}
            isReview={isReview}
            startsOpen={startsOpen}
          />
        ))}
      </ul>
      {more}
    </div>
  );
}

interface ChangesProps {
  changes?: PreviewChange[];
  effects?: PreviewEffect[];
  /** A review shows each object's UID too, since an approval is for exactly that object. */
  isReview?: boolean;
}

/** The effects follow the deletions and replacements that cause them. */
export function Changes({ changes, effects, isReview = false }: ChangesProps) {
  const groups = (areHarmful: boolean) =>
    grouped(changes)
      .filter(([group]) => (group === 'delete' || group === 'replace') === areHarmful)
      .map(([group, members]) => <ChangeGroup key={group} group={group} changes={members} isReview={isReview} />);
  return (
    <>
      {groups(true)}
      <Effects effects={effects} />
      {groups(false)}
    </>
  );
}

interface Props {
  plan: PreviewPlan;
  nothing: string;
  keptHeading: string;
  /** A button that has this missing namespace created, where there is one. */
  remedyFor?: (namespace: string) => ReactNode;
}

export function PlanView({ plan, nothing, keptHeading, remedyFor }: Props) {
  const kept = plan.kept ?? [];
  // A held change names its rule itself.
  const [verdicts, moreVerdicts] = useFirst(plan.verdicts?.filter(({ action }) => action !== 'Confirm') ?? [], 5);
  return (
    <>
      {plan.errors?.map((error, index) => (
        <Notice key={index} tone="bad">
          <p className="text">{error}</p>
        </Notice>
      ))}
      {plan.missingNamespaces?.map((namespace) => (
        <Notice key={namespace} tone="warn" action={remedyFor?.(namespace)}>
          <p className="text">
            The namespace <strong>{namespace}</strong> does not exist, so the objects in it cannot be created.
          </p>
        </Notice>
      ))}
      {verdicts.map(({ action, policy, rule, object, message }, index) => (
        <Notice key={index} tone={toneOf(action)}>
          <p className="text">
            <strong>{VERDICTS[action] ?? action}:</strong> {message}
          </p>
          <small className="text">
            {object && `${labelOf(object)}, `}rule {rule} of the policy {policy}
          </small>
        </Notice>
      ))}
      {moreVerdicts}
      {plan.changes?.some(({ needsApproval }) => needsApproval) && (
        <Notice tone="held">Some of this will wait in the Approvals inbox until someone approves it.</Notice>
      )}
      <Changes changes={plan.changes} effects={plan.effects} />
      {!plan.changes?.length && !plan.errors?.length && <Notice tone="muted">{nothing}</Notice>}
      {kept.length > 0 && (
        <div className="changes">
          <h3>
            <ShieldCheck /> {formatCount(kept.length)} {keptHeading}
          </h3>
          <KeptList kept={kept} atFirst={100} />
        </div>
      )}
      {plan.notes?.map((note, index) => (
        <p key={index} className="muted text">
          {note}
        </p>
      ))}
    </>
  );
}
