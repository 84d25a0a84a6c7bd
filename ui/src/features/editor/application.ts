import type { Application } from '../../api/generated';
import { IN_CLUSTER } from '../../domain/application';
import { parseJson, toJson } from '../../domain/json';
import { listAt, textAt, valueAt, type Path } from '../../domain/objects';
import { withoutBookkeeping } from '../../domain/yaml';
import type { Edit, Fields } from './document';

const API_VERSION = 'argoproj.io/v1alpha1';

export const FINALIZER = 'resources-finalizer.argocd.argoproj.io';

export const isCascading = (finalizer: unknown) =>
  finalizer === FINALIZER || String(finalizer).startsWith(`${FINALIZER}/`);

/** What a user writes of a resource: no status, and none of the metadata that the cluster keeps. */
export function editable(
  { metadata, spec }: { metadata: Application['metadata']; spec: object },
  kind = 'Application',
): Fields {
  const { name, namespace, labels, annotations, finalizers } = metadata;
  const object = {
    apiVersion: API_VERSION,
    kind,
    metadata: { name, namespace, labels, annotations, finalizers },
    spec,
  };
  return parseJson(toJson(withoutBookkeeping(object))) as Fields;
}

export function blankApplication(namespace?: string): Fields {
  const source = { repoURL: '', targetRevision: 'HEAD', path: '' };
  return editable({
    metadata: { name: '', namespace },
    spec: { project: 'default', source, destination: { server: IN_CLUSTER, namespace: '' } },
  });
}

export function sourcePaths(value: Fields): Path[] {
  const sources = listAt(value, ['spec', 'sources']);
  return sources.length > 0 ? sources.map((_, index) => ['spec', 'sources', index]) : [['spec', 'source']];
}

/** A second source turns `source` into `sources`. */
export function addSource(value: Fields): Edit[] {
  const [blank, count] = [{ repoURL: '', targetRevision: 'HEAD' }, listAt(value, ['spec', 'sources']).length];
  if (count > 0) return [[['spec', 'sources', count], blank]];
  return [
    [
      ['spec', 'sources'],
      [valueAt(value, ['spec', 'source']) ?? blank, blank],
    ],
    [['spec', 'source'], undefined],
  ];
}

export function setFinalizer(value: Fields, finalizer: string): Edit {
  const path = ['metadata', 'finalizers'];
  const finalizers = [...listAt(value, path).filter((name) => !isCascading(name)), ...(finalizer ? [finalizer] : [])];
  return [path, finalizers.length > 0 ? finalizers : undefined];
}

/** Turning automation off keeps its settings for the next time. */
export function setAutomated(value: Fields, isOn: boolean): Edit {
  const path = ['spec', 'syncPolicy', 'automated'];
  const settings = Object.keys(valueAt(value, path) ?? {}).filter((key) => key !== 'enabled');
  if (settings.length > 0) return [[...path, 'enabled'], isOn ? undefined : false];
  return [path, isOn ? {} : undefined];
}

/** Why the object cannot be saved as it is, if it cannot. */
export function identityProblem(value: Fields, kind: string, original?: Fields): string | undefined {
  const differs = (field: string) =>
    original && textAt(value, ['metadata', field]) !== textAt(original, ['metadata', field]);
  if (value.kind !== undefined && value.kind !== kind) return `The kind must be ${kind}.`;
  if (value.apiVersion !== undefined && value.apiVersion !== API_VERSION)
    return `The apiVersion must be ${API_VERSION}.`;
  if (!textAt(value, ['metadata', 'name'])) return `The ${kind} needs a name.`;
  if (differs('name') || differs('namespace'))
    return `The name and namespace cannot be changed. Create another ${kind} instead.`;
}
