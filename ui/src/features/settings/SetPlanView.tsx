import type { ReactNode } from 'react';
import type { ApplicationsetOutcome as Outcome, ApplicationsetPlan } from '../../api/generated';
import { chips, useFirst } from '../../components/Data';
import { Notice } from '../../components/Notice';
import type { Tone } from '../../components/Status';
import { counted } from '../../domain/words';
import { PlanView } from '../plan/PlanView';

const withVerb = ({ applications = [] }: ApplicationsetPlan, ...verbs: string[]) =>
  applications.filter(({ verb }) => verbs.includes(verb));

export const isDestructive = (plan: ApplicationsetPlan) => withVerb(plan, 'cascade', 'delete', 'adopt').length > 0;

/** A plan that is not whole has no id. */
export const isRefused = ({ id, applications = [] }: ApplicationsetPlan) =>
  !id || applications.some(({ denied }) => denied);

interface GroupProps {
  tone: Tone;
  outcomes: Outcome[];
  /** Given "3 Applications". */
  heading: (count: string) => string;
  children?: ReactNode;
}

function Group({ tone, outcomes, heading, children }: GroupProps) {
  const [shown, more] = useFirst(outcomes, 100);
  if (outcomes.length === 0) return null;
  return (
    <Notice tone={tone}>
      <p>
        <strong>{heading(counted(outcomes.length, 'Application'))}</strong>
      </p>
      {chips(shown.map(({ name }) => name))}
      {more}
      {children}
    </Notice>
  );
}

function Problems({ outcomes }: { outcomes: Outcome[] }) {
  const [shown, more] = useFirst(outcomes, 5);
  return (
    <>
      {shown.map(({ name, problem }) => (
        <small key={name} className="text block">
          {name}: {problem}
        </small>
      ))}
      {more}
    </>
  );
}

function Deletions({ outcomes }: { outcomes: Outcome[] }) {
  const [shown, more] = useFirst(outcomes, 20);
  return (
    <>
      {shown.map(({ name, plan }) => (
        <section key={name} className="card stack" aria-label={`Deletion of ${name}`}>
          <h3 className="text">{name}</h3>
          {plan ? (
            <PlanView plan={plan} nothing="No object in the cluster will be deleted." keptHeading="kept" />
          ) : (
            <p className="muted">
              Its objects are deleted too. They are not listed, since you may not read this Application, or since there
              are too many Applications.
            </p>
          )}
        </section>
      ))}
      {more}
    </>
  );
}

/** What a save or a deletion of an ApplicationSet does, with the worst first. */
export function SetPlanView({ plan }: { plan: ApplicationsetPlan }) {
  const all = plan.applications ?? [];
  const [refused, written] = [withVerb(plan, 'refuse'), withVerb(plan, 'create', 'update', 'keep', 'adopt')];
  const stuck = written.filter(({ problem }) => problem);
  // Delete hooks run even where the objects stay.
  const planned = all.filter(({ verb, plan }) => verb === 'cascade' || plan?.changes?.length || plan?.errors?.length);
  return (
    <>
      <Group
        tone="bad"
        outcomes={all.filter(({ denied }) => denied)}
        heading={(count) => `A policy denies the deletion of ${count}`}
      />
      <Group
        tone="bad"
        outcomes={all.filter(({ unplanned }) => unplanned)}
        heading={(count) => `The objects of ${count} cannot be listed, so this cannot be confirmed`}
      />
      <Group
        tone="bad"
        outcomes={withVerb(plan, 'cascade')}
        heading={(count) => `It deletes ${count}, objects included`}
      >
        <small className="block">
          An Application that has the resources finalizer takes its objects with it, whatever{' '}
          <code>preserveResourcesOnDeletion</code> says.
        </small>
      </Group>
      <Group
        tone="warn"
        outcomes={withVerb(plan, 'delete')}
        heading={(count) => `It deletes ${count}, and leaves the objects running`}
      />
      <Group
        tone="warn"
        outcomes={withVerb(plan, 'adopt')}
        heading={(count) => `It takes over ${count} made elsewhere`}
      >
        <small className="block">
          From then on the template governs each, and it goes when the ApplicationSet goes.
        </small>
      </Group>
      <Group tone="bad" outcomes={refused} heading={(count) => `It cannot write ${count}`}>
        <Problems outcomes={refused} />
        {Boolean(plan.withheld) && (
          <small className="block">
            Once that is fixed, it deletes {counted(plan.withheld ?? 0, 'Application')} that it no longer generates.
          </small>
        )}
      </Group>
      <Group tone="bad" outcomes={stuck} heading={(count) => `The project will refuse to sync ${count}`}>
        <Problems outcomes={stuck} />
      </Group>
      <Group tone="good" outcomes={withVerb(plan, 'create')} heading={(count) => `It creates ${count}`} />
      <Group tone="busy" outcomes={withVerb(plan, 'update')} heading={(count) => `It updates ${count}`} />
      <Group tone="muted" outcomes={withVerb(plan, 'keep')} heading={(count) => `It leaves ${count} unchanged`} />
      <Group
        tone="muted"
        outcomes={withVerb(plan, 'release')}
        heading={(count) => `It keeps ${count}, without an owner`}
      />
      {all.length === 0 && <Notice tone="muted">No Application is created, changed or deleted.</Notice>}
      <Deletions outcomes={planned} />
    </>
  );
}
