import { expect, test } from 'vitest';
import { deletionCount, grouped, isSamePlan, syncRequest } from './plan';

const change = (verb, name, rest) => ({ verb, name, uid: name, ...rest });

test("deletions come first, and a hook's is not one of them", () => {
  const changes = [
    change('delete', 'job', { hook: true }),
    change('create', 'a'),
    change('update', 'b'),
    change('delete', 'c'),
  ];
  expect(grouped(changes).map(([group]) => group)).toEqual(['delete', 'update', 'create', 'hook']);
  expect(deletionCount(changes)).toBe(1);
});

test('a plan differs by its revision, or by a recreated object', () => {
  const plan = { revisions: ['1'], changes: [change('delete', 'a'), change('create', 'hook-1', { hook: true })] };
  expect(
    isSamePlan(plan, { ...plan, changes: [change('create', 'hook-2', { hook: true }), change('delete', 'a')] }),
  ).toBe(true);
  expect(isSamePlan(plan, { ...plan, revisions: ['2'] })).toBe(false);
  expect(isSamePlan(plan, { ...plan, changes: [change('delete', 'a', { uid: 'other' })] })).toBe(false);
});

test('revisions go by position where there are several sources', () => {
  const choices = { options: [], force: true, applyOnly: false };
  expect(syncRequest({ name: 'a' }, true, { ...choices, revisions: ['', ' v2 '] })).toMatchObject({
    revisions: ['v2'],
    sourcePositions: [2],
    strategy: { hook: { force: true } },
  });
  expect(syncRequest({ name: 'a' }, false, { ...choices, revisions: ['v1'] }).revision).toBe('v1');
});
