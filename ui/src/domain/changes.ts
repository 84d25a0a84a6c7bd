import { toJson } from './json';
import { isRecord, valueAt, type Path } from './objects';

/** A field's new value, or `undefined` for its removal. */
export interface FieldChange {
  path: Path;
  value: unknown;
}

/** The order of a map's keys does not count, nor whether an integer is a number or a `bigint`. */
function isSame(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  return isRecord(a) && isRecord(b) ? changesBetween(a, b).length === 0 : a === b || toJson(a) === toJson(b);
}

/** What an edit changed. A list counts as one value. */
export function changesBetween(before: unknown, after: unknown, path: Path = []): FieldChange[] {
  if (!isRecord(before) || !isRecord(after)) return isSame(before, after) ? [] : [{ path, value: after }];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => changesBetween(before[key], after[key], [...path, key]));
}

function withChange(root: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (value === undefined && !isRecord(root)) return root;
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
  const isConflict = ({ path, value }: FieldChange) => {
    const [was, is] = [valueAt(original, path), valueAt(current, path)];
    // Setting a field would bring back the map around it, such as `automated`, which someone has removed.
    const around = path.slice(0, -1);
    const revives = value !== undefined && isRecord(valueAt(original, around)) && !isRecord(valueAt(current, around));
    return revives || !(isSame(was, is) || isSame(value, is));
  };
  const conflicts = changes.filter(isConflict);
  if (conflicts.length === 0) return;
  const fields = conflicts.map(({ path }) => path.join('.')).join(', ');
  throw new Error(`Someone else has changed ${fields} meanwhile. Copy your YAML, reload the page, and edit again.`);
}

export const mergePatch = (changes: FieldChange[]) =>
  withChanges(
    {},
    changes.map(({ path, value }) => ({ path, value: value ?? null })),
  );

/**
 * The fields that were sent with a value and did not come back, as a misspelt one does not. Some known ones that are
 * `false`, 0 or an empty map do not either, so such values count only `withZeros`.
 */
export function droppedFields(sent: unknown, stored: unknown, path: Path = [], withZeros = false): string[] {
  const isZero = sent === false || sent === 0 || (isRecord(sent) && Object.keys(sent).length === 0);
  if (isZero || typeof sent !== 'object' || sent === null)
    return (isZero ? withZeros : sent) && stored === undefined ? [path.join('.')] : [];
  return Object.entries(sent).flatMap(([key, value]) =>
    droppedFields(value, valueAt(stored, [key]), [...path, key], withZeros),
  );
}
