import { expect, test } from 'vitest';
import { changedPart, fold, linesOfPointers, revealed, sideBySide } from './diff';
import { tokensOf } from './highlight';

function seeded(seed) {
  return (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
}

test('a changed line lies beside what replaces it', () => {
  const rows = sideBySide('a\nb\nc\nd\n', 'a\nB\nd\ne\n').map(
    ({ left, right }) => `${left?.text ?? '.'}${right?.text ?? '.'}`,
  );
  expect(rows).toEqual(['aa', 'bB', 'c.', 'dd', '.e']);
});

test('each side of the folded rows is its text, numbered in order, and no change is folded', () => {
  const random = seeded(7);
  const lines = () => Array.from({ length: random(40) }, () => 'aaaabc'[random(6)]);
  for (let round = 0; round < 300; round++) {
    const texts = { left: lines(), right: lines() };
    const blocks = fold(sideBySide(texts.left.join('\n'), texts.right.join('\n')));
    for (const [side, wanted] of Object.entries(texts)) {
      expect(blocks.flatMap(({ rows }) => rows.flatMap((row) => row[side] ?? []))).toEqual(
        wanted.map((text, index) => ({ number: index + 1, text })),
      );
    }
    expect(blocks.filter(({ isFolded, rows }) => isFolded && rows.some((row) => row.isChanged))).toEqual([]);
  }
});

test('three lines stay around a change', () => {
  const text = (middle) => `${'same\n'.repeat(10)}${middle}\n${'same\n'.repeat(10)}`;
  expect(fold(sideBySide(text('old'), text('new'))).map(({ isFolded, rows }) => [isFolded, rows.length])).toEqual([
    [true, 7],
    [false, 7],
    [true, 7],
  ]);
});

test('texts with nothing in common are replaced whole', () => {
  const text = (word) => Array.from({ length: 3000 }, (_, index) => word + index).join('\n');
  const rows = sideBySide(text('a'), text('b'));
  expect([rows.length, rows.every(({ left, right }) => left && right)]).toEqual([3000, true]);
});

test('the changed part of a line is whole words, in any script', () => {
  expect(changedPart('image: web:1.20.0', 'image: web:1.21.0')).toEqual(['image: web:1.', '20', '.0']);
  expect(changedPart('mood: 😀 مرحبا', 'mood: 😁 مرحبا')).toEqual(['mood: ', '😀', ' مرحبا']);
  expect(changedPart('a a', 'a a a')).toEqual(['a a', '', '']);
});

test('characters that hide or reorder text are spelt out', () => {
  expect(revealed('a\u202eb\u200b שלום')).toBe('a<U+202E>b<U+200B> שלום');
});

test('a pointer finds the line of its field', () => {
  const yaml = 'labels:\n  a/b: x\nports:\n  - name: one\n  - name: two\n    port: 80\n';
  expect(linesOfPointers(yaml, ['/labels/a~1b', '/ports/1/port', '/ports/1', '/ports/2', '/absent/deeper'])).toEqual([
    2,
    6,
    5,
    undefined,
    undefined,
  ]);
});

test('colouring finds keys, and never changes a line', () => {
  expect(tokensOf('  - url: https://a:1/b').map(({ kind }) => kind)).toEqual(['plain', 'key', 'plain']);
  const random = seeded(11);
  for (let round = 0; round < 500; round++) {
    const line = Array.from({ length: random(12) }, () => ' -:#"\'a1{\r'[random(10)]).join('');
    expect(
      tokensOf(line)
        .map(({ text }) => text)
        .join(''),
    ).toBe(line);
  }
});
