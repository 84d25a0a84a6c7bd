import { diffArrays } from 'diff';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';

export interface Line {
  number: number;
  text: string;
}

export interface Row {
  isChanged: boolean;
  left?: Line;
  right?: Line;
}

/** Rows that are shown together, or folded away. */
export interface Block {
  isFolded: boolean;
  rows: Row[];
}

/** Texts that differ in more lines are shown as wholly replaced, which bounds the work. */
const MOST_EDITS = 2000;
const CONTEXT = 3;

const linesOf = (text: string) => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

export function sideBySide(before: string, after: string): Row[] {
  const [left, right] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(left, right, { maxEditLength: MOST_EDITS }) ?? [
    { value: left, removed: true, added: false },
    { value: right, removed: false, added: true },
  ];
  const rows: Row[] = [];
  let [leftNumber, rightNumber] = [1, 1];
  // The first row that has a removed line and nothing beside it yet.
  let unpaired = 0;
  for (const { value, added, removed } of parts) {
    for (const text of value) {
      if (removed) rows.push({ isChanged: true, left: { number: leftNumber++, text } });
      else if (added) (rows[unpaired++] ??= { isChanged: true }).right = { number: rightNumber++, text };
      else
        unpaired = rows.push({
          isChanged: false,
          left: { number: leftNumber++, text },
          right: { number: rightNumber++, text },
        });
    }
  }
  return rows;
}

/** Folds the unchanged rows that are far from any change. */
export function fold(rows: Row[]): Block[] {
  const blocks: Block[] = [];
  rows.forEach((row, index) => {
    const isFolded = !rows.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((near) => near.isChanged);
    const last = blocks.at(-1);
    if (last?.isFolded === isFolded) last.rows.push(row);
    else blocks.push({ isFolded, rows: [row] });
  });
  return blocks.map((block) => (block.rows.length <= CONTEXT ? { ...block, isFolded: false } : block));
}

/** Splits `text` into the words before, within and after what sets it apart from `other`. */
export function changedPart(text: string, other: string): [string, string, string] {
  const split = (line: string) => line.match(/[\p{L}\p{N}\p{M}]+|./gsu) ?? [];
  const [own, others] = [split(text), split(other)];
  const shortest = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === others[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, head).join(''), own.slice(head, end).join(''), own.slice(end).join('')];
}

/** The line of `yaml` on which each JSON pointer's field begins, where it has that field. */
export function linesOfPointers(yaml: string, pointers: string[]): (number | undefined)[] {
  if (pointers.length === 0) return [];
  const lineCounter = new LineCounter();
  const { contents } = parseDocument(yaml, { lineCounter, uniqueKeys: false });
  return pointers.map((pointer) => {
    let [node, start]: unknown[] = [contents, contents];
    for (const escaped of pointer.split('/').slice(1)) {
      const step = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      const item = isSeq(node) ? node.items[Number(step)] : undefined;
      [node, start] = [pair?.value ?? item, pair?.key ?? item];
    }
    return isNode(start) && start.range ? lineCounter.linePos(start.range[0]).line : undefined;
  });
}

/** Spells out the characters that cannot be seen or that reorder a line, so that a reviewer reads what is there. */
export const revealed = (text: string) =>
  text.replace(
    /[\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase()}>`,
  );
