import { hasStatus } from '../../api/error';
import { changesBetween, droppedFields, refuseConflicts, withChanges } from '../../domain/changes';
import { toJson } from '../../domain/json';
import { isRecord } from '../../domain/objects';
import { editable } from './application';
import type { Fields } from './document';

type Resource = Parameters<typeof editable>[0];

const ATTEMPTS = 5;

/** What a cluster keeps by itself. It comes along when the output of `kubectl get` is pasted, and is nobody's input. */
const KEPT_BY_CLUSTER = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];

/** The typed object without its status and what the cluster keeps. */
export function typedPart(value: Fields): Fields {
  const metadata = Object.entries(isRecord(value.metadata) ? value.metadata : {});
  const typed = Object.entries(value).filter(([key]) => key !== 'status');
  return {
    ...Object.fromEntries(typed),
    metadata: Object.fromEntries(metadata.filter(([key]) => !KEPT_BY_CLUSTER.includes(key))),
  };
}

/** The paths of the typed fields that `stored` lacks, such as misspelt or misplaced ones. See `droppedFields`. */
export function unsavedFields(value: Fields, stored: object, withZeros = false): string[] {
  return droppedFields(typedPart(value), { apiVersion: '', kind: '', ...stored }, [], withZeros);
}

/** `current` with the edit repeated on it. Fails if someone else has changed one of the same fields. */
export function rebased<T extends Resource>(current: T, original: Fields, value: Fields): T {
  const changes = changesBetween(original, typedPart(value));
  refuseConflicts(original, editable(current, String(original.kind)), changes);
  return withChanges(current, changes);
}

/**
 * Reads an object, and has `write` send an edit that carries the version read. A controller often writes the status in
 * between, so a conflict is tried again for as long as the object has indeed changed.
 */
export async function writeOnLatest<T, R>(get: () => Promise<T>, write: (current: T) => Promise<R>): Promise<R> {
  let current = await get();
  for (let attempt = 1; ; attempt++) {
    try {
      return await write(current);
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
      const before = toJson(current);
      current = await get();
      if (toJson(current) === before) throw error;
    }
  }
}
