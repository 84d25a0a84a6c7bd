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

test('a sync that has ended has nothing pending or running', () => {
  expect(outline('Failed', [result('first'), result('second', { status: 'SyncFailed', hookPhase: 'Failed' })])).toEqual(
    ['Sync 0 Succeeded: first Synced', 'Sync 10 Failed: second Failed'],
  );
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
