import { expect, test } from 'vitest';
import { layOut } from './layout';
import { forestOf, isSpent, matching, needsAttention, without } from './tree';

const live = (kind, name, owner, health) => ({
  kind,
  name,
  uid: name,
  parentRefs: owner && [{ uid: owner }],
  health: health && { status: health },
});
const outline = (roots) =>
  roots.map(({ name, children }) => (children.length > 0 ? `${name}(${outline(children)})` : name)).join(' ');

const nodes = [
  live('Pod', 'pod-10', 'new', 'Degraded'),
  live('Pod', 'pod-9', 'new'),
  live('ReplicaSet', 'new', 'web'),
  live('ReplicaSet', 'old', 'web'),
  live('Deployment', 'web'),
];
const declared = [
  { kind: 'ConfigMap', name: 'absent', status: 'OutOfSync' },
  { kind: 'Deployment', name: 'web', status: 'Synced' },
];
const { roots, items } = forestOf(declared, { nodes });

test('objects hang under their owners, workloads first, with those that are only declared', () => {
  expect(outline(roots)).toBe('web(new(pod-9 pod-10) old) absent');
  expect([items.get('/ConfigMap//absent').isLive, items.get('/Deployment//web').isLive]).toEqual([false, true]);
});

test('no object is lost to an owner that is unknown, or to a ring of owners', () => {
  expect(
    outline(
      forestOf([], { nodes: [live('A', 'a', 'b'), live('A', 'b', 'a'), live('A', 'c', 'c'), live('A', 'd', 'gone')] })
        .roots,
    ),
  ).toBe('b(a) c d');
});

test('a filter keeps the owners of what matches', () => {
  expect(outline(matching(roots, needsAttention))).toBe('web(new(pod-10)) absent');
  expect(outline(without(roots, isSpent))).toBe('web(new(pod-9 pod-10)) absent');
});

test("an item shares its first child's row, and no two share a place", () => {
  const places = (flipped) =>
    layOut(roots, new Set(flipped)).placed.map(
      ({ item, column, row, parentRow }) => `${item.name} ${column},${row}<${parentRow}`,
    );
  expect(places([])).toEqual(['web 1,0<0', 'new 2,0<0', 'pod-9 3,0<0', 'pod-10 3,1<0', 'old 2,2<0', 'absent 1,3<0']);
  expect(places(['/Deployment//web'])).toEqual(['web 1,0<0', 'absent 1,1<0']);
});

test('very many children begin folded', () => {
  const big = forestOf([], {
    nodes: [
      live('DaemonSet', 'agent'),
      ...Array.from({ length: 500 }, (_, index) => live('Pod', `pod-${index}`, 'agent')),
    ],
  }).roots;
  expect([layOut(big, new Set()).rows, layOut(big, new Set([big[0].key])).rows]).toEqual([1, 500]);
});
