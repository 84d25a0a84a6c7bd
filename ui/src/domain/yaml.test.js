import { expect, test } from 'vitest';
import { ApiError } from '../api/error';
import { edited, read } from '../features/editor/document';
import { parseJson, toJson } from './json';
import { toYaml } from './yaml';
import { withLine } from './yamlLines';

const LARGE = 1234567890123456789n;

// prettier-ignore
const MEANINGS = [
  ['no', false], ['Off', false], ['y', true], ['ON', true], ['nO', 'nO'], ['~', null], ['0644', 420], ['-0o17', -15],
  ['089', 89], ['0x_1F', 31], ['0b11', 3], ['1_000', 1000], ['1e3', 1000], ['1.', 1], ['.5', 0.5], ['._5', '._5'],
  ['12e4567', '12e4567'], ['1:30', '1:30'], ['2001-12-14', '2001-12-14'], ['1.2.3', '1.2.3'], [`${LARGE}`, LARGE],
  ['-9223372036854775808', -(2n ** 63n)], ['99999999999999999999', 1e20], ['!!str no', 'no'], ['!!binary aGk=', 'hi'],
];

test('a scalar means what it means to kubectl, keeps its spelling, and as a text comes back as that text', () => {
  for (const [text, meaning] of MEANINGS) {
    expect(read(`a: ${text}`), text).toEqual({ value: { a: meaning } });
    expect(read(edited(`a: ${text}`, [['b'], 1])).value, text).toEqual({ a: meaning, b: 1 });
    expect(read(toYaml({ a: meaning, [text]: text })).value, text).toEqual({ a: meaning, [text]: text });
  }
  expect(edited('a: 0644\nb: no\n', [['c'], 'no'])).toBe('a: 0644\nb: no\nc: "no"\n');
});

test('keys, merges and empty documents are as for kubectl', () => {
  expect(read('on: 1\n010: 2').value).toEqual({ true: 1, 8: 2 });
  const merged = 'a: &a {p: 1, q: 1}\nb: {p: 2, <<: *a, q: 2}\n';
  expect(read(merged).value.b).toEqual({ p: 1, q: 2 });
  expect(read(edited(merged, [['c'], 1])).value.b).toEqual({ p: 1, q: 2 });
  expect(read(toYaml({ '<<': { a: 1 } })).value).toEqual({ '<<': { a: 1 } });
  expect(read(edited('---\n---\na: 1\n---\n# the end\n', [['b'], 2]))).toEqual({ value: { a: 1, b: 2 } });
  for (const line of ['b: .inf', 'b: !!int x', '~: 1', 'b: {{ text }}'])
    expect(read(`a: 1\n${line}`).problem, line).toMatch(/^Line 2/);
});

test('JSON keeps large integers, and leaves texts and floats alone', () => {
  const text = `{"a":[${LARGE},-${LARGE},1000000000000000,0.1234567890123456],"b":"\\":${LARGE}\\\\"}`;
  expect(parseJson(text)).toEqual({ a: [LARGE, -LARGE, 1e15, 0.1234567890123456], b: `":${LARGE}\\` });
  expect(toJson(parseJson(text))).toBe(text);
});

test("the server's error about a field gets its line", () => {
  const text = 'spec:\n  sources:\n    - path: a\n    - chart: b\n      path: 1\n';
  const told = (...field) => withLine(new ApiError(400, 'wrong', field), text).message;
  expect([told('spec', 'sources', '1', 'path'), told('spec', 'none'), told('none')]).toEqual([
    'Line 5: wrong',
    'Line 1: wrong',
    'wrong',
  ]);
});
