import type { OperationState, ResourceResult, TasksTask } from '../../api/generated';
import { keyOf, type ObjectName } from '../../domain/objects';

export interface Step extends ObjectName {
  isHook: boolean;
  /** A result, a hook's phase, or `Pending`. */
  state: string;
  message?: string;
}

export interface Stage {
  phase: string;
  /** Absent for objects that are no longer declared. */
  wave?: number;
  state: 'Succeeded' | 'Running' | 'Failed' | 'Pending';
  steps: Step[];
}

const PHASES = ['PreSync', 'Sync', 'PostSync', 'SyncFail'];

function stateOf({ hookType, hookPhase, status }: ResourceResult): string {
  if (hookType) return hookPhase ?? (status === 'SyncFailed' ? 'Failed' : 'Running');
  return hookPhase === 'Failed' || hookPhase === 'Error' ? 'Failed' : (status ?? 'Running');
}

/**
 * Sorts an operation's results into phases and waves. The results do not name their waves, so those come from the
 * `tasks`, which also tell what a running operation has yet to do.
 */
export function timelineOf({ phase, operation, syncResult }: OperationState, tasks: TasksTask[]): Stage[] {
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

  const isRunning = phase === 'Running';
  const begun = new Set<string>();
  for (const result of syncResult?.resources ?? []) {
    const [source, syncPhase, state] = [find(result), result.syncPhase ?? 'Sync', stateOf(result)];
    const stage = stageAt(syncPhase, source?.wave);
    const isWaitedFor = isRunning && result.hookPhase === 'Running';
    stage.steps.push({ ...result, isHook: Boolean(result.hookType), state: isWaitedFor ? 'Running' : state });
    if (['Failed', 'SyncFailed', 'Error'].includes(state)) stage.state = 'Failed';
    else if (isWaitedFor && stage.state !== 'Failed') stage.state = 'Running';
    if (source) begun.add(`${syncPhase} ${keyOf(source)}${source.prefix}`);
  }

  const { resources, syncStrategy, syncOptions } = operation?.sync ?? {};
  const isWhole = !resources?.length;
  for (const object of isRunning && isWhole ? declared : []) {
    const hookPhases = syncStrategy?.apply
      ? []
      : object.hooks?.filter((hook) => PHASES.includes(hook) && hook !== 'SyncFail');
    const phases = object.hooks ? hookPhases : syncOptions?.includes('ApplyOutOfSyncOnly=true') ? [] : ['Sync'];
    for (const due of phases?.filter((due) => !begun.has(`${due} ${keyOf(object)}${object.prefix}`)) ?? []) {
      const stage = stageAt(due, object.wave);
      if (stage.steps.length === 0) stage.state = 'Pending';
      else if (stage.state === 'Succeeded') stage.state = 'Running';
      stage.steps.push({
        ...object,
        name: object.name || `${object.prefix}…`,
        isHook: Boolean(object.hooks),
        state: 'Pending',
      });
    }
  }
  const waveOf = ({ wave }: Stage) =>
    wave ?? (syncOptions?.includes('PruneLast=true') ? 1 : -1) * Number.MAX_SAFE_INTEGER;
  return [...stages.values()].sort(
    (a, b) => PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) || waveOf(a) - waveOf(b),
  );
}
