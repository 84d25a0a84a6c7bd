import type {
  ApplicationSyncRequest,
  PreviewChange,
  PreviewPlan,
  RetryStrategy,
  SyncOperationResource,
} from '../../api/generated';
import type { AppRef } from '../../domain/application';
import type { ObjectName } from '../../domain/objects';

export const GROUPS = ['delete', 'replace', 'update', 'create', 'hook'] as const;
export type Group = (typeof GROUPS)[number];

const groupOf = ({ hook, verb }: PreviewChange): Group =>
  hook ? 'hook' : (GROUPS.find((group) => group === verb) ?? 'update');

/** What can do the most harm comes first. Within a group, the order of execution stays. */
export function grouped(changes: PreviewChange[] = []): [Group, PreviewChange[]][] {
  const groups = GROUPS.map((group): [Group, PreviewChange[]] => [
    group,
    changes.filter((change) => groupOf(change) === group),
  ]);
  return groups.filter(([, members]) => members.length > 0);
}

/** Everything that the plan deletes, with what goes with that. A hook's deletion does not count. */
export function deletionsOf({
  changes = [],
  effects = [],
}: Pick<PreviewPlan, 'changes' | 'effects'> = {}): ObjectName[] {
  return [
    ...changes.filter((change) => groupOf(change) === 'delete'),
    ...effects.flatMap(({ deleted = [] }) => deleted),
  ];
}

/** Whether a policy forbids it, or the deletion of a child that it would wait for. */
export const isDenied = ({ verdicts = [], effects = [] }: PreviewPlan) =>
  verdicts.some(({ action }) => action === 'Deny') || effects.some(({ denial }) => denial);

export interface SyncChoices {
  /** One for each source. An empty one means its target revision. */
  revisions: string[];
  prune: boolean;
  dryRun: boolean;
  applyOnly: boolean;
  force: boolean;
  options: string[];
  retry?: RetryStrategy;
  /** Absent for all objects. */
  resources?: SyncOperationResource[];
}

export function syncRequest(app: AppRef, hasManySources: boolean, choices: SyncChoices): ApplicationSyncRequest {
  const { prune, dryRun, force, resources } = choices;
  const chosen = choices.revisions
    .map((revision, index) => ({ revision: revision.trim(), position: index + 1 }))
    .filter(({ revision }) => revision);
  return {
    ...app,
    ...(hasManySources
      ? { revisions: chosen.map(({ revision }) => revision), sourcePositions: chosen.map(({ position }) => position) }
      : { revision: chosen[0]?.revision }),
    prune,
    dryRun,
    resources,
    strategy: choices.applyOnly ? { apply: { force } } : { hook: { force } },
    syncOptions: { items: choices.options },
    retryStrategy: choices.retry,
  };
}
