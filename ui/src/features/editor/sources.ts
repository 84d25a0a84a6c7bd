import { isRecord, textAt, valueAt, type Path } from '../../domain/objects';
import type { Edit, Fields } from './document';

export const TOOLS = { directory: 'Directory', helm: 'Helm', kustomize: 'Kustomize', plugin: 'Plugin' } as const;
export type Tool = keyof typeof TOOLS;

const ALL = Object.keys(TOOLS) as Tool[];

export const toolsFor = (isChart: boolean): Tool[] => (isChart ? ['helm', 'plugin'] : ALL);

/** The tools that the source has settings for. The server takes one at most. */
export const toolsOf = (source: unknown) => ALL.filter((tool) => valueAt(source, [tool]));

/** What a switch took out of a source, to be put back when the user switches back. */
export type Aside = Partial<Record<Tool | 'path' | 'chart' | 'pathRevision' | 'chartRevision', unknown>>;

export interface Switch {
  /** Their paths begin at the source. */
  edits: Edit[];
  aside: Aside;
}

function setAside(source: unknown, aside: Aside, tools: Tool[]): Switch {
  const taken = Object.fromEntries(tools.map((tool) => [tool, valueAt(source, [tool])]));
  return { edits: tools.map((tool) => [[tool], undefined]), aside: { ...aside, ...taken } };
}

function putBack({ edits, aside }: Switch, tool?: Tool): Switch {
  if (!tool || aside[tool] === undefined) return { edits, aside };
  return { edits: [...edits, [[tool], aside[tool]]], aside: { ...aside, [tool]: undefined } };
}

export function switchTool(source: unknown, aside: Aside, tool: Tool): Switch {
  const others = toolsOf(source).filter((other) => other !== tool);
  return putBack(setAside(source, aside, others), tool);
}

export function switchOrigin(source: unknown, aside: Aside, to: 'path' | 'chart'): Switch {
  const [from, fitting, present] = [
    to === 'path' ? 'chart' : 'path',
    toolsFor(to === 'chart'),
    toolsOf(source),
  ] as const;
  const left = { ...aside, [from]: valueAt(source, [from]), [`${from}Revision`]: valueAt(source, ['targetRevision']) };
  const cleared = setAside(
    source,
    left,
    present.filter((tool) => !fitting.includes(tool)),
  );
  const isReturn = `${to}Revision` in aside;
  cleared.edits.push(
    [[from], undefined],
    [[to], isReturn && to === 'path' ? aside.path : (aside[to] ?? '')],
    [['targetRevision'], isReturn ? aside[`${to}Revision`] : to === 'path' ? 'HEAD' : ''],
  );
  const returning = to === 'path' && present.length === 0;
  return putBack(cleared, returning ? (['directory', 'kustomize'] as const).find((tool) => aside[tool]) : undefined);
}

/** Where a source's files are. */
export function placeOf(source: unknown) {
  const part = (field: string) => textAt(source, [field]);
  return { repoURL: part('repoURL'), path: part('path'), chart: part('chart'), targetRevision: part('targetRevision') };
}

/** Each value by the name that `helm --set` takes, as the server lists a chart's. */
export function flattened(value: unknown, name = ''): [name: string, value: string][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => flattened(item, `${name}[${index}]`));
  if (!isRecord(value)) return [[name, String(value)]];
  const step = (key: string) => (name ? `${name}.` : '') + key.replace(/[\\.,=[]/g, '\\$&');
  return Object.entries(value).flatMap(([key, inner]) => flattened(inner, step(key)));
}

/** Helm replaces a chart's list as a whole, so a parameter for one of its items would drop the others. */
export const isInList = (name: string) => /(?<!\\)\[/.test(name);

/** Gives a Helm parameter a value, or with an empty one removes it. Of several with one name, the last counts. */
export function setParameter(value: Fields, parameters: Path, name: string, text: string): Edit {
  const all = valueAt(value, parameters);
  const list: unknown[] = Array.isArray(all) ? all : [];
  const index = list.findLastIndex((parameter) => textAt(parameter, ['name']) === name);
  if (index < 0) return [[...parameters, list.length], { name, value: text }];
  return text ? [[...parameters, index, 'value'], text] : [[...parameters, index], undefined];
}
