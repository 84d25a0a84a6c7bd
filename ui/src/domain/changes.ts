import { isRecord, valueAt, type Path } from './objects';

/** A field's new value, or `undefined` for its removal. */
export interface FieldChange {
  path: Path;
  value: unknown;
}

/** What an edit changed. A list counts as one value. */
export function changesBetween(before: unknown, after: unknown, path: Path = []): FieldChange[] {
  if (!isRecord(before) || !isRecord(after))
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, value: after }];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => changesBetween(before[key], after[key], [...path, key]));
}

function withChange(root: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const record = isRecord(root) ? root : {};
  const changed = { ...record, [key]: withChange(record[key], rest, value) };
  return Object.fromEntries(Object.entries(changed).filter(([, inner]) => inner !== undefined));
}

/** Repeats an edit on the object as it is now, so that what others changed meanwhile is kept. */
export function withChanges<T>(current: T, changes: FieldChange[]): T {
  return changes.reduce<unknown>((root, { path, value }) => withChange(root, path, value), current) as T;
}

/** Fails if someone else has changed one of the same fields since `original` was read. */
export function refuseConflicts(original: unknown, current: unknown, changes: FieldChange[]) {
  const conflicts = changes.filter(
    ({ path }) => changesBetween(valueAt(original, path), valueAt(current, path)).length > 0,
  );
  if (conflicts.length === 0) return;
  const fields = conflicts.map(({ path }) => path.join('.')).join(', ');
  throw new Error(`Someone else has changed ${fields} meanwhile. Copy your YAML, reload the page, and edit again.`);
}

export const mergePatch = (changes: FieldChange[]) =>
  withChanges(
    {},
    changes.map(({ path, value }) => ({ path, value: value ?? null })),
  );

/** The fields that were sent with a value and did not come back, as a misspelt one does not. */
export function droppedFields(sent: unknown, stored: unknown, path: Path = []): string[] {
  if (typeof sent !== 'object' || sent === null) return sent && stored === undefined ? [path.join('.')] : [];
  const kept = (typeof stored === 'object' ? (stored ?? {}) : {}) as Record<string, unknown>;
  return Object.entries(sent).flatMap(([key, value]) => droppedFields(value, kept[key], [...path, key]));
}
