import { expect, test } from 'vitest';
import { deletionsOf, grouped, syncRequest } from './plan';

const change = (verb, name, rest) => ({ verb, name, uid: name, ...rest });

test("deletions come first, and a hook's is not one of them", () => {
  const changes = [
    change('delete', 'job', { hook: true }),
    change('create', 'a'),
    change('update', 'b'),
    change('delete', 'c'),
  ];
  expect(grouped(changes).map(([group]) => group)).toEqual(['delete', 'update', 'create', 'hook']);
  const effects = [{ deleted: [{ name: 'inside' }] }];
  expect(deletionsOf({ changes, effects }).map(({ name }) => name)).toEqual(['c', 'inside']);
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
