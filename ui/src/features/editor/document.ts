import { isCollection, isMap, isNode, isSeq, parseDocument, type Document } from 'yaml';
import { messageOf } from '../../api/error';
import { isRecord, valueAt, type Path } from '../../domain/objects';
import { YAML_OPTIONS } from '../../domain/yaml';

export type Fields = Record<string, unknown>;

/** A field's new value. `undefined` removes the field. */
export type Edit = readonly [Path, unknown];

/** Kubernetes stores no larger object. */
const MOST_CHARACTERS = 1_500_000;

/** Maps that stay when their last field goes. An empty `automated` means that sync is automated. */
const STANDING = ['metadata', 'spec', 'source', 'destination', 'automated'];

/** The one object that the text holds, or what is wrong with the text. */
export function read(text: string): { value?: Fields; problem?: string } {
  if (text.length > MOST_CHARACTERS)
    return { problem: 'The YAML is over 1.5 MB, which is more than Kubernetes stores.' };
  try {
    const document = parseDocument(text, YAML_OPTIONS);
    const [error] = document.errors;
    if (error?.code === 'MULTIPLE_DOCS') return { problem: 'The YAML must hold one object, and holds several.' };
    if (error) return { problem: error.message.split(':\n')[0] };
    const value: unknown = document.toJS() ?? {};
    // An alias inside its own anchor makes a ring, which this refuses.
    JSON.stringify(value);
    return isRecord(value) ? { value } : { problem: 'The YAML must be a map of fields.' };
  } catch (error) {
    return { problem: messageOf(error).split('\n')[0] };
  }
}

/** Makes each step on the way to `path` a map or a list of its own, in block style. */
function clearWay(document: Document, path: Path) {
  path.forEach((next, depth) => {
    const at = path.slice(0, depth);
    const isList = typeof next === 'number';
    const found: unknown = document.getIn(at, true);
    if (isList ? !isSeq(found) : !isMap(found)) {
      // What an alias stands for is copied, so that the edit stays in this place.
      const present = valueAt(document.toJS(), at);
      const fits = isList ? Array.isArray(present) : isRecord(present);
      document.setIn(at, document.createNode(fits ? present : isList ? [] : {}, YAML_OPTIONS));
    }
    const node: unknown = document.getIn(at, true);
    if (isCollection(node)) node.flow = false;
  });
}

function apply(document: Document, [path, value]: Edit) {
  clearWay(document, path);
  if (value !== undefined) {
    const [old, node] = [document.getIn(path, true), document.createNode(value, YAML_OPTIONS)];
    document.setIn(
      path,
      isNode(old)
        ? Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore, anchor: old.anchor })
        : node,
    );
    return;
  }
  document.deleteIn(path);
  for (let parent = path.slice(0, -1); parent.length > 0; parent = parent.slice(0, -1)) {
    const [node, key] = [document.getIn(parent, true), parent.at(-1)];
    if (!isCollection(node) || node.items.length > 0 || typeof key !== 'string' || STANDING.includes(key)) return;
    document.deleteIn(parent);
  }
}

/** Changes fields of a readable text. Comments, the order of fields, and fields that the form lacks all stay. */
export function edited(text: string, ...edits: Edit[]): string {
  const write = (document: Document) => {
    edits.forEach((edit) => apply(document, edit));
    return document.toString(YAML_OPTIONS);
  };
  const document = parseDocument(text, YAML_OPTIONS);
  const plain = document.clone();
  try {
    return write(document);
  } catch {
    // The edit removed an anchor that an alias needs, so all aliases are written out.
    plain.contents = plain.createNode(plain.toJS(), YAML_OPTIONS) as typeof plain.contents;
    return write(plain);
  }
}
