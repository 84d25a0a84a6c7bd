import { expect, test } from 'vitest';
import { toYaml } from '../../domain/yaml';
import {
  addSource,
  blankApplication,
  FINALIZER,
  identityProblem,
  setAutomated,
  setFinalizer,
  sourcePaths,
} from './application';
import { edited, read } from './document';

const after = (value, ...edits) => read(edited(toYaml(value), ...edits)).value;

test('an edit keeps comments, order and unknown fields', () => {
  const text = '# above\nspec:\n  own: 1\n  project: old # beside\n';
  expect(edited(text, [['spec', 'project'], 'new'])).toBe(text.replace('old', 'new'));
});

test('whatever is typed comes back as that text', () => {
  for (const typed of [
    '1.10',
    'true',
    'null',
    '',
    ' a ',
    'a: b',
    '# c',
    '- d',
    'x\n',
    '\n',
    ' x\n\n y',
    '*',
    '你好',
    '010',
  ]) {
    expect(after({ a: 'x' }, [['a'], typed]), JSON.stringify(typed)).toEqual({ a: typed });
  }
  expect(edited('', [['a'], 'no'])).toBe('a: "no"\n');
});

test('the way to a field is made, whatever was in its place', () => {
  expect(after({ a: null, b: 'text' }, [['a', 'list', 0, 'name'], 'x'], [['b', 'c'], 1])).toEqual({
    a: { list: [{ name: 'x' }] },
    b: { c: 1 },
  });
});

test('what a removal empties goes too, unless being there means something', () => {
  const spec = {
    source: { helm: { parameters: [{ name: 'a' }] } },
    syncPolicy: { automated: { prune: true } },
    info: [{ name: 'a' }],
  };
  const paths = [
    ['source', 'helm', 'parameters', 0],
    ['syncPolicy', 'automated', 'prune'],
    ['info', 0, 'name'],
    ['source', 'kustomize'],
  ];
  expect(after({ spec }, ...paths.map((path) => [['spec', ...path], undefined]))).toEqual({
    spec: { source: {}, syncPolicy: { automated: {} }, info: [{}] },
  });
});

test('an edit of an alias, or the removal of its anchor, spares the other', () => {
  const text = 'a: &shared {x: 1}\nb: *shared\n';
  expect(read(edited(text, [['b', 'x'], 2])).value).toEqual({ a: { x: 1 }, b: { x: 2 } });
  expect(read(edited(text, [['a'], undefined])).value).toEqual({ b: { x: 1 } });
});

test('a pasted file reads the same with a BOM and CRLF', () => {
  expect(read('\ufeff---\r\na:\r\n  b: 1\r\n')).toEqual({ value: { a: { b: 1 } } });
});

test('what cannot be read says why', () => {
  const cases = [
    ['a: 1\nb: [', /line 2/],
    ['- a', /map/],
    ['a: 1\n---\nb: 1', /several/],
    ['a: 1\na: 2', /unique/],
    ['a: &a [*a]', /circular/],
    ['a'.repeat(2e6), /1.5 MB/],
  ];
  for (const [text, problem] of cases) expect(read(text)).toEqual({ problem: expect.stringMatching(problem) });
});

test('automation keeps its settings while it is off', () => {
  const on = { spec: { syncPolicy: { automated: { prune: true } } } };
  const off = after(on, setAutomated(on, false));
  expect(off.spec.syncPolicy.automated).toEqual({ prune: true, enabled: false });
  expect(after(off, setAutomated(off, true))).toEqual(on);
  const plain = after({ spec: {} }, setAutomated({}, true));
  expect(plain.spec.syncPolicy).toEqual({ automated: {} });
  expect(after(plain, setAutomated(plain, false))).toEqual({ spec: {} });
});

test('the deletion finalizer replaces its variants, and no other', () => {
  const value = { metadata: { finalizers: [`${FINALIZER}/background`, 'other'] } };
  expect(setFinalizer(value, FINALIZER)[1]).toEqual(['other', FINALIZER]);
  expect(setFinalizer(value, '')[1]).toEqual(['other']);
});

test('a second source turns source into sources', () => {
  const one = blankApplication('argocd');
  const two = after(one, ...addSource(one));
  expect([two.spec.source, two.spec.sources[0]]).toEqual([undefined, one.spec.source]);
  expect(sourcePaths(after(two, ...addSource(two)))).toHaveLength(3);
});

test('an edit may not rename', () => {
  const named = (name) => ({ kind: 'Application', metadata: { name } });
  expect(identityProblem(named('a'), 'Application', named('a'))).toBeUndefined();
  expect(identityProblem(named('b'), 'Application', named('a'))).toMatch(/cannot be changed/);
  expect(identityProblem(named('a'), 'AppProject')).toMatch(/kind/);
});
