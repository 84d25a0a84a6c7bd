import type { ApplicationTree, ResourceNode, ResourceStatus } from '../../api/generated';
import { keyOf } from '../../domain/objects';

/** An object that is declared, live or both. */
export interface Item extends ResourceNode {
  key: string;
  /** Present if the Application manages it directly. */
  managed?: ResourceStatus;
  isLive: boolean;
  isOrphan: boolean;
  children: Item[];
}

const names = new Intl.Collator('en', { numeric: true });
const WORKLOADS = [
  'Application',
  'ApplicationSet',
  'Deployment',
  'Rollout',
  'StatefulSet',
  'DaemonSet',
  'CronJob',
  'Job',
];

function byKindAndName(a: Item, b: Item): number {
  const rank = ({ kind = '' }: Item) => Number(!WORKLOADS.includes(kind));
  return rank(a) - rank(b) || names.compare(a.kind ?? '', b.kind ?? '') || names.compare(a.name ?? '', b.name ?? '');
}

/** Joins the declared objects with the live ones. Each hangs under its first owner, or else is a root. */
export function forestOf(resources: ResourceStatus[] = [], tree: ApplicationTree = {}) {
  const items = new Map<string, Item>();
  const add = (node: ResourceNode, isOrphan: boolean) =>
    items.set(keyOf(node), { ...node, key: keyOf(node), isLive: true, isOrphan, children: [] });
  tree.orphanedNodes?.forEach((node) => add(node, true));
  tree.nodes?.forEach((node) => add(node, false));
  for (const managed of resources) {
    const { group, version, kind, namespace, name } = managed;
    const key = keyOf(managed);
    const live = items.get(key);
    items.set(key, {
      group,
      version,
      kind,
      namespace,
      name,
      key,
      isOrphan: false,
      children: [],
      ...live,
      isLive: Boolean(live?.uid),
      managed,
      health: live?.health ?? managed.health,
    });
  }

  const all = [...items.values()].sort(byKindAndName);
  const byUid = new Map(all.flatMap((item) => (item.uid ? [[item.uid, item]] : [])));
  const parents = new Map<Item, Item>();
  // Owner references may form a ring.
  const descends = (from: Item | undefined, ancestor: Item) => {
    while (from && from !== ancestor) from = parents.get(from);
    return from !== undefined;
  };
  for (const item of all) {
    const owners = item.parentRefs?.map((ref) => byUid.get(ref.uid ?? '') ?? items.get(keyOf(ref)));
    const parent = owners?.find((owner) => owner && !descends(owner, item));
    if (parent) parents.set(item, parent);
    parent?.children.push(item);
  }
  return { items, roots: all.filter((item) => !parents.has(item)) };
}

export function needsAttention({ health, managed }: Item): boolean {
  return (health?.status ?? 'Healthy') !== 'Healthy' || (managed?.status ?? 'Synced') !== 'Synced';
}

/** What a Deployment keeps of its earlier rollouts. */
export function isSpent({ kind, managed, children, health }: Item): boolean {
  return (
    !managed &&
    children.length === 0 &&
    (kind === 'ControllerRevision' || (kind === 'ReplicaSet' && (health?.status ?? 'Healthy') === 'Healthy'))
  );
}

export function without(roots: Item[], isUnwanted: (item: Item) => boolean): Item[] {
  return roots
    .filter((item) => !isUnwanted(item))
    .map((item) => ({ ...item, children: without(item.children, isUnwanted) }));
}

/** The matching items, and the owners that lead to them. */
export function matching(roots: Item[], matches: (item: Item) => boolean): Item[] {
  return roots.flatMap((item) => {
    const children = matching(item.children, matches);
    return children.length > 0 || matches(item) ? [{ ...item, children }] : [];
  });
}

/** The UIDs of the Pods that the item is, or owns. */
export const podsOf = (item: Item): string[] =>
  item.kind === 'Pod' ? [item.uid ?? ''] : item.children.flatMap(podsOf);
