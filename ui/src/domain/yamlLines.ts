import { isMap, isNode, isScalar, isSeq, parseAllDocuments, type Document, type Node } from 'yaml';
import { ApiError } from '../api/error';
import type { Path } from './objects';
import { YAML_OPTIONS } from './yaml';

const isEmpty = ({ contents, errors }: Document) =>
  errors.length === 0 && (contents === null || (isScalar(contents) && contents.value === null));

/** As for kubectl, an empty document does not count, such as the one after a trailing `---`. */
export const documentsOf = (text: string): Document[] =>
  parseAllDocuments(text, YAML_OPTIONS).filter((document) => !isEmpty(document));

export const lineOfNode = (text: string, node: Node) => text.slice(0, node.range?.[0] ?? 0).split('\n').length;

/** The line of a field or, if the text lacks it, of the nearest one around it. */
export function lineOf(text: string, path: Path): number | undefined {
  let at: unknown = documentsOf(text)[0]?.contents;
  let found: Node | undefined;
  for (const step of path) {
    const pair = isMap(at) ? at.items.find(({ key }) => String(key) === String(step)) : undefined;
    const start = isSeq(at) ? at.items[Number(step)] : pair?.key;
    if (!isNode(start)) break;
    [found, at] = [start, pair ? pair.value : start];
  }
  return found && lineOfNode(text, found);
}

/** An error of the server about a field of this YAML, with the field's line. Any other is returned as it is. */
export function withLine(error: unknown, text: string): unknown {
  const line = error instanceof ApiError && error.field && lineOf(text, error.field);
  return line ? new ApiError(error.status, `Line ${line}: ${error.message}`) : error;
}
