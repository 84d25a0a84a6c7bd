import { expect, test } from 'vitest';
import { ApiError } from '../../api/error';
import { changesBetween } from '../../domain/changes';
import { toYaml } from '../../domain/yaml';
import { notTaken, patchOn } from '../resource/liveEdit';
import { editable } from './application';
import { edited, read } from './document';
import { rebased, unsavedFields, writeOnLatest } from './save';
import { switchOrigin, switchTool } from './sources';

test('an edit does not bring back what someone removed, and agrees with the same change', () => {
  const app = (syncPolicy) => ({ metadata: { name: 'a' }, spec: { syncPolicy } });
  const [original, pruning] = [editable(app({ automated: {} })), app({ automated: { prune: true } })];
  expect(() => rebased(app({}), original, editable(pruning))).toThrow(/spec.syncPolicy.automated.prune/);
  expect(rebased(pruning, original, editable(pruning))).toEqual(pruning);
});

test('a conflict is tried again only while the object changes', async () => {
  const versions = [1, 2, 2];
  const written = [];
  const write = (version) => (written.push(version), Promise.reject(new ApiError(409, 'stale')));
  await expect(writeOnLatest(async () => versions.shift(), write)).rejects.toThrow('stale');
  expect(written).toEqual([1, 2]);
});

test('what was not stored is named, wherever it was', () => {
  const typed = {
    kind: 'Application',
    metadata: { uid: '1', lables: { a: 'b' } },
    project: 'p',
    spec: { automted: {} },
  };
  expect(unsavedFields(typed, { metadata: {}, spec: {} }, true)).toEqual([
    'metadata.lables.a',
    'project',
    'spec.automted',
  ]);
  const changes = changesBetween({ status: { a: 1 } }, { status: { a: 2 }, dta: 'x', stringData: { a: 'b' } });
  expect(notTaken(changes, { status: { a: 1 } })).toEqual(['status.a', 'dta']);
});

test('a live edit is bound to the version read, and replaces no hidden value that may have changed', () => {
  const secret = (resourceVersion, uid = 'u') => ({ metadata: { uid, resourceVersion }, data: { a: '++++++++' } });
  const set = (key) => [{ path: ['data', key], value: 'eA==' }];
  expect(JSON.parse(patchOn(secret('2'), secret('1'), set('b')))).toEqual({
    data: { b: 'eA==' },
    metadata: { resourceVersion: '2' },
  });
  expect(patchOn(secret('1'), secret('1'), set('a'))).toContain('eA==');
  expect(() => patchOn(secret('2'), secret('1'), set('a'))).toThrow(/hidden/);
  expect(() => patchOn(secret('2', 'other'), secret('1'), set('b'))).toThrow(/created anew/);
});

test('switching the origin or the tool and back restores the source', () => {
  const first = { path: 'deploy', targetRevision: 'main', kustomize: { namePrefix: 'a' } };
  let [source, aside] = [first, {}];
  const make = (change, to) => {
    const made = change(source, aside, to);
    [source, aside] = [read(edited(toYaml(source), ...made.edits)).value, made.aside];
    return source;
  };
  expect(make(switchOrigin, 'chart')).toEqual({ chart: '', targetRevision: '' });
  source = { chart: 'shop', targetRevision: '1.*' };
  expect(make(switchOrigin, 'path')).toEqual(first);
  expect(make(switchTool, 'helm')).toEqual({ path: 'deploy', targetRevision: 'main' });
  expect(make(switchTool, 'kustomize')).toEqual(first);
  expect(make(switchOrigin, 'chart')).toEqual({ chart: 'shop', targetRevision: '1.*' });
});
