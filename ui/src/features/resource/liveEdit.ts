import { changesBetween, droppedFields, mergePatch, refuseConflicts, type FieldChange } from '../../domain/changes';
import { toJson } from '../../domain/json';
import { textAt, valueAt } from '../../domain/objects';
import { withoutBookkeeping } from '../../domain/yaml';

const MASK = '++++++++';
const VERSION = ['metadata', 'resourceVersion'];
const UID = ['metadata', 'uid'];

export const isMasked = (value: unknown) => toJson(value).includes(MASK);

/** The merge patch that makes these changes to `current`, and to no later version. Fails if it would undo another's. */
export function patchOn(current: unknown, original: unknown, changes: FieldChange[]): string {
  if (textAt(current, UID) !== textAt(original, UID))
    throw new Error(
      'The object has been deleted and created anew meanwhile. Copy your YAML, and open the editor again.',
    );
  // A mask looks the same whatever the value behind it has become.
  const isWritten = textAt(current, VERSION) !== textAt(original, VERSION);
  const behind = ({ path }: FieldChange) => (path[0] === 'stringData' ? ['data', ...path.slice(1)] : path);
  const hidden = changes.map(behind).find((path) => isWritten && isMasked(valueAt(current, path)));
  if (hidden)
    throw new Error(
      `Someone else has changed the object meanwhile, perhaps at ${hidden.join('.')}, which is hidden. Copy your YAML, and open the editor again.`,
    );
  refuseConflicts(original, withoutBookkeeping(current), changes);
  return toJson(mergePatch([...changes, { path: VERSION, value: textAt(current, VERSION) }]));
}

/** The changed fields that the cluster did not take: those it does not know, and a status that it keeps apart. */
export function notTaken(changes: FieldChange[], stored: unknown): string[] {
  return changes.flatMap(({ path, value }) => {
    if (path[0] === 'stringData') return [];
    if (path[0] !== 'status') return droppedFields(value, valueAt(stored, path), path, true);
    return changesBetween(value, valueAt(stored, path)).length > 0 ? [path.join('.')] : [];
  });
}
