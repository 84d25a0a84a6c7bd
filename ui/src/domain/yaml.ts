import { stringify } from 'yaml';
import { isRecord, valueAt } from './objects';
import { KUBECTL_TAGS } from './yamlSchema';

/** Reads as kubectl does. Quotes each text that kubectl, or another reader of YAML 1.1, would take for something else. */
export const YAML_OPTIONS = {
  schema: 'failsafe',
  customTags: KUBECTL_TAGS,
  compat: 'yaml-1.1',
  merge: false,
  resolveKnownTags: false,
  lineWidth: 0,
  aliasDuplicateObjects: false,
} as const;

export const toYaml = (value: unknown) => (value === undefined || value === null ? '' : stringify(value, YAML_OPTIONS));

/** Sorted as `kubectl get` prints it, so that two states of an object differ only where their content does. */
export const manifestYaml = (value: unknown) =>
  value === undefined || value === null ? '' : stringify(value, { ...YAML_OPTIONS, sortMapEntries: true });

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function omit(record: Record<string, unknown>, ...keys: string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)));
}

/** An object without the records that Kubernetes and kubectl keep of who wrote what. */
export function withoutBookkeeping(object: unknown): unknown {
  if (!isRecord(object) || !isRecord(object.metadata)) return object;
  const all = valueAt(object, ['metadata', 'annotations']);
  const annotations = isRecord(all) ? omit(all, LAST_APPLIED) : {};
  const metadata = omit(object.metadata, 'managedFields', 'annotations');
  return { ...object, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata };
}
