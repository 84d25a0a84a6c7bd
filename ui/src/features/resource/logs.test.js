import { expect, test } from 'vitest';
import { containersOf, filtered, withoutColours } from './logs';

test('a filter keeps or drops lines, whatever their case', () => {
  const lines = [{ text: 'Error' }, { text: 'fine' }];
  expect(['ERR', '!err', '!'].map((filter) => filtered(lines, filter))).toEqual([[lines[0]], [lines[1]], lines]);
});

test("a terminal's colours are dropped", () => {
  expect(withoutColours('\u001b[1;31mred\u001b[0m [kept]')).toBe('red [kept]');
});

test('the default container comes first', () => {
  const metadata = { annotations: { 'kubectl.kubernetes.io/default-container': 'web' } };
  const template = {
    metadata,
    spec: { initContainers: [{ name: 'prepare' }], containers: [{ name: 'proxy' }, { name: 'web' }] },
  };
  for (const manifest of [template, { spec: { template } }])
    expect(containersOf(manifest)).toEqual(['web', 'proxy', 'prepare']);
});
