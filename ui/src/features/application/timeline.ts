import type { OperationState, ResourceResult, TasksTask } from '../../api/generated';
import { keyOf, type ObjectName } from '../../domain/objects';

export interface Step extends ObjectName {
  isHook: boolean;
  /** A result, a hook's phase, or how far it came. */
  state: string;
  message?: string;
}

export interface Stage {
  phase: string;
  /** Absent for objects that are no longer declared. */
  wave?: number;
  state: 'Succeeded' | 'Running' | 'Failed' | 'Pending' | 'Unfinished' | 'Not run';
  steps: Step[];
}

const PHASES = ['PreSync', 'Sync', 'PostSync', 'SyncFail'];

function stateOf({ hookType, hookPhase, status }: ResourceResult): string {
  if (hookType) return hookPhase ?? (status === 'SyncFailed' ? 'Failed' : 'Running');
  return hookPhase === 'Failed' || hookPhase === 'Error' ? 'Failed' : (status ?? 'Running');
}

/**
 * Sorts an operation's results into phases and waves. The results do not name their waves, so those come from the
 * `tasks`, which also tell what the operation has yet to do, or never did. `differing` are the objects that are OutOfSync.
 */
export function timelineOf(
  { phase, operation, syncResult }: OperationState,
  tasks: TasksTask[],
  differing: ObjectName[] = [],
): Stage[] {
  const declared = tasks.map(({ generateName, hooks, ...task }) => ({
    ...task,
    prefix: generateName ?? '',
    hooks: hooks?.length ? hooks : undefined,
  }));
  const stages = new Map<string, Stage>();
  function stageAt(phase: string, wave?: number): Stage {
    const stage = stages.get(`${phase} ${wave}`) ?? { phase, wave, state: 'Succeeded', steps: [] };
    stages.set(`${phase} ${wave}`, stage);
    return stage;
  }
  const named = new Map(declared.map((object) => [keyOf(object), object]));
  const generated = declared.filter(({ name }) => !name).sort((a, b) => b.prefix.length - a.prefix.length);
  const find = (object: ObjectName) =>
    named.get(keyOf(object)) ??
    generated.find(({ kind, prefix }) => kind === object.kind && object.name?.startsWith(prefix));

  const [isRunning, isComplete] = [phase === 'Running' || phase === 'Terminating', phase === 'Succeeded'];
  const [midway, ahead] = isRunning ? (['Running', 'Pending'] as const) : (['Unfinished', 'Not run'] as const);
  const begun = new Set<string>();
  for (const result of syncResult?.resources ?? []) {
    const [source, syncPhase, state] = [find(result), result.syncPhase ?? 'Sync', stateOf(result)];
    const stage = stageAt(syncPhase, source?.wave);
    // A sync does not wait for the objects of its last wave, so in one that succeeded they stay `Running`.
    const isWaitedFor = !isComplete && result.hookPhase === 'Running';
    stage.steps.push({ ...result, isHook: Boolean(result.hookType), state: isWaitedFor ? midway : state });
    if (['Failed', 'SyncFailed', 'Error'].includes(state)) stage.state = 'Failed';
    else if (isWaitedFor && stage.state !== 'Failed') stage.state = midway;
    if (source) begun.add(`${syncPhase} ${keyOf(source)}${source.prefix}`);
  }

  const { resources, syncStrategy, syncOptions } = operation?.sync ?? {};
  const [isWhole, outOfSync] = [!resources?.length, new Set(differing.map(keyOf))];
  const isChosen = (object: ObjectName) =>
    isWhole ||
    resources?.some(
      ({ kind, name, namespace }) =>
        kind === object.kind && name === object.name && (!namespace || namespace === object.namespace),
    );
  for (const object of isComplete ? [] : declared.filter(isChosen)) {
    const hookPhases =
      syncStrategy?.apply || !isWhole
        ? []
        : object.hooks?.filter((hook) => PHASES.includes(hook) && hook !== 'SyncFail');
    const isLeftOut = syncOptions?.includes('ApplyOutOfSyncOnly=true') && !outOfSync.has(keyOf(object));
    const phases = object.hooks ? hookPhases : isLeftOut ? [] : ['Sync'];
    for (const due of phases?.filter((due) => !begun.has(`${due} ${keyOf(object)}${object.prefix}`)) ?? []) {
      const stage = stageAt(due, object.wave);
      if (stage.steps.length === 0) stage.state = ahead;
      else if (stage.state === 'Succeeded') stage.state = midway;
      stage.steps.push({
        ...object,
        name: object.name || `${object.prefix}…`,
        isHook: Boolean(object.hooks),
        state: ahead,
      });
    }
  }
  const waveOf = ({ wave }: Stage) =>
    wave ?? (syncOptions?.includes('PruneLast=true') ? 1 : -1) * Number.MAX_SAFE_INTEGER;
  return [...stages.values()].sort(
    (a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) || waveOf(a) - waveOf(b),
  );
}
