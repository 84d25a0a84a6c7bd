import { expect, test } from 'vitest';
import { timelineOf } from './timeline';

const task = (name, rest) => ({ group: 'batch', kind: 'Job', namespace: 'shop', name, wave: 0, ...rest });
const declared = [
  task('', { generateName: 'migrate-', hooks: ['PreSync'], wave: -2 }),
  task('first', { hooks: [] }),
  task('second', { wave: 10 }),
  task('report', { hooks: ['PostSync', 'SyncFail'] }),
];
const result = (name, rest) => ({
  group: 'batch',
  kind: 'Job',
  namespace: 'shop',
  name,
  status: 'Synced',
  syncPhase: 'Sync',
  hookPhase: 'Running',
  ...rest,
});
const migrated = result('migrate-x1', { hookType: 'PreSync', syncPhase: 'PreSync', hookPhase: 'Succeeded' });

const outline = (phase, resources, sync = {}) =>
  timelineOf({ phase, operation: { sync }, syncResult: { resources } }, declared).map(
    (stage) =>
      `${stage.phase} ${stage.wave} ${stage.state}: ${stage.steps.map(({ name, state }) => `${name} ${state}`)}`,
  );

test('a running sync shows what is done, what it waits for and what is to come', () => {
  expect(
    outline('Running', [migrated, result('gone', { status: 'Pruned', hookPhase: 'Succeeded' }), result('first')]),
  ).toEqual([
    'PreSync -2 Succeeded: migrate-x1 Succeeded',
    'Sync undefined Succeeded: gone Pruned',
    'Sync 0 Running: first Running',
    'Sync 10 Pending: second Pending',
    'PostSync 0 Pending: report Pending',
  ]);
});

test('a sync that has ended early shows what it left unfinished, and what it never ran', () => {
  expect(outline('Failed', [migrated, result('first')]).slice(1)).toEqual([
    'Sync 0 Unfinished: first Unfinished',
    'Sync 10 Not run: second Not run',
    'PostSync 0 Not run: report Not run',
  ]);
  const failed = result('second', { status: 'SyncFailed', hookPhase: 'Failed' });
  expect(outline('Failed', [migrated, result('first', { hookPhase: 'Succeeded' }), failed]).slice(1, 3)).toEqual([
    'Sync 0 Succeeded: first Synced',
    'Sync 10 Failed: second Failed',
  ]);
  expect(outline('Succeeded', [result('first')])).toEqual(['Sync 0 Succeeded: first Synced']);
});

test('hooks are not expected where they do not run', () => {
  expect(outline('Running', [], { syncStrategy: { apply: {} } })).toEqual([
    'Sync 0 Pending: first Pending',
    'Sync 10 Pending: second Pending',
  ]);
  expect(outline('Running', [result('first')], { resources: [{ name: 'first' }] })).toEqual([
    'Sync 0 Running: first Running',
  ]);
});
