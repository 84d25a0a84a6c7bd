import { parseJson } from './json';

export interface ObjectName {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
}

export const keyOf = ({ group = '', kind = '', namespace = '', name = '' }: ObjectName) =>
  `${group}/${kind}/${namespace}/${name}`;

export const qualifiedName = ({ namespace, name = '' }: ObjectName) => (namespace ? `${namespace}/${name}` : name);

export const labelOf = (object: ObjectName) => `${object.kind} ${qualifiedName(object)}`;

export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  const step = (at: unknown, key: string | number) =>
    typeof at === 'object' && at !== null && Object.hasOwn(at, key) ? (at as Record<string, unknown>)[key] : undefined;
  return path.reduce(step, root);
}

export function textAt(root: unknown, path: Path): string {
  const value = valueAt(root, path);
  return value === undefined || typeof value === 'object' ? '' : String(value);
}

export function listAt(root: unknown, path: Path): unknown[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

/** The API sends manifests as JSON in a string, and an absent one as nothing or as `null`. */
export const parseManifest = (json?: string): unknown => (json ? (parseJson(json) ?? undefined) : undefined);
