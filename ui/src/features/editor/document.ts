import { isCollection, isMap, isNode, isSeq, parseDocument, visit, type Document, type Node } from 'yaml';
import { messageOf } from '../../api/error';
import { toJson } from '../../domain/json';
import { isRecord, valueAt, type Path } from '../../domain/objects';
import { YAML_OPTIONS } from '../../domain/yaml';
import { documentsOf, lineOfNode } from '../../domain/yamlLines';
import { STANDARD_TAG } from '../../domain/yamlSchema';

export type Fields = Record<string, unknown>;

/** A field's new value. `undefined` removes the field. */
export type Edit = readonly [Path, unknown];

/** Kubernetes stores no larger object. */
const MOST_CHARACTERS = 1_500_000;

/** Maps that stay when their last field goes. An empty `automated` means that sync is automated. */
const STANDING = ['metadata', 'spec', 'source', 'destination', 'automated'];

const TYPED_TAGS = ['null', 'bool', 'int', 'float'].map((name) => STANDARD_TAG + name);

/** What YAML can say and kubectl refuses. JSON would turn it into something else without a word. */
function unstorable(document: Document, text: string): string | undefined {
  let problem: string | undefined;
  const refuse = (node: Node, why: string) => {
    problem = `Line ${lineOfNode(text, node)}: ${why}`;
    return visit.BREAK;
  };
  visit(document, {
    Collection: (place, node) =>
      place === 'key' ? refuse(node, 'a key cannot be a map or a list. Put it in quotes if it is text.') : undefined,
    Scalar(place, node) {
      if (place === 'key' && node.value === null) return refuse(node, 'a key cannot be null or empty.');
      if (Number.isNaN(node.value)) return refuse(node, `Kubernetes cannot store the number ${node.source}.`);
      if (typeof node.value === 'string' && TYPED_TAGS.includes(node.tag ?? ''))
        return refuse(node, 'the value does not fit its tag.');
    },
  });
  return problem;
}

/** The one object that the text holds, or what is wrong with the text. */
export function read(text: string): { value?: Fields; problem?: string } {
  if (text.length > MOST_CHARACTERS)
    return { problem: 'The YAML is over 1.5 MB, which is more than Kubernetes stores.' };
  try {
    const [document, ...others] = documentsOf(text);
    if (!document) return { value: {} };
    const [error] = document.errors;
    if (error) return { problem: error.message.split(':\n')[0] };
    if (others.length > 0) return { problem: 'The YAML must hold one object, and holds several.' };
    const problem = unstorable(document, text);
    if (problem) return { problem };
    const value: unknown = document.toJS();
    // An alias inside its own anchor makes a ring, which this refuses.
    toJson(value);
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
  const document = documentsOf(text)[0] ?? parseDocument('', YAML_OPTIONS);
  const plain = document.clone();
  try {
    return write(document);
  } catch {
    // The edit removed an anchor that an alias needs, so all aliases are written out.
    plain.contents = plain.createNode(plain.toJS(), YAML_OPTIONS) as typeof plain.contents;
    return write(plain);
  }
}
