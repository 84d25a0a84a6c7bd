import {
  Ban,
  CircleArrowUp,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleX,
  Clock,
  Ghost,
  Hand,
  Heart,
  HeartCrack,
  Hourglass,
  LoaderCircle,
  Trash2,
  TriangleAlert,
  Undo2,
  type LucideIcon,
} from 'lucide-react';

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'held' | 'muted';

const LOOKS = new Map<string, [Tone, LucideIcon]>(
  Object.entries({
    Healthy: ['good', Heart],
    Progressing: ['busy', LoaderCircle],
    Degraded: ['bad', HeartCrack],
    Suspended: ['held', CirclePause],
    Missing: ['warn', Ghost],
    Synced: ['good', CircleCheck],
    OutOfSync: ['warn', CircleArrowUp],
    Running: ['busy', LoaderCircle],
    Terminating: ['warn', LoaderCircle],
    Succeeded: ['good', CircleCheck],
    Successful: ['good', CircleCheck],
    Ready: ['good', CircleCheck],
    Enabled: ['good', CircleCheck],
    Disabled: ['muted', Ban],
    Failed: ['bad', CircleX],
    SyncFailed: ['bad', CircleX],
    Invalid: ['bad', CircleX],
    Error: ['bad', CircleX],
    Warning: ['warn', TriangleAlert],
    Normal: ['muted', CircleCheck],
    Pruned: ['good', Trash2],
    PruneSkipped: ['warn', Ban],
    Deleting: ['bad', Trash2],
    Paused: ['held', CirclePause],
    Rollback: ['warn', Undo2],
    Dependency: ['held', Hourglass],
    Unfinished: ['warn', CircleDashed],
    'Not run': ['muted', Ban],
    Pending: ['muted', Clock],
    None: ['muted', CircleDashed],
    'Awaiting approval': ['held', Hand],
    Deny: ['bad', Ban],
    Confirm: ['held', Hand],
    Warn: ['warn', TriangleAlert],
  }),
);

const lookOf = (value: string): [Tone, LucideIcon] => LOOKS.get(value) ?? ['muted', CircleHelp];

export const toneOf = (value: string) => lookOf(value)[0];

/** A state, told by shape and word as well as colour. */
export function Status({ value, label = value }: { value: string; label?: string }) {
  const [tone, Icon] = lookOf(value);
  return (
    <span className={`status ${tone}`}>
      <Icon className={Icon === LoaderCircle ? 'spin' : undefined} />
      {label}
    </span>
  );
}
