import type { ApplicationDestination } from '../../api/generated';
import { IN_CLUSTER } from '../../domain/application';

/** A project's destination with both an address and a name permits each of the two clusters. */
export function permitted({ server, name, namespace }: ApplicationDestination): string {
  const clusters = new Set([name, server === IN_CLUSTER ? 'in-cluster' : server].filter(Boolean));
  return `${[...clusters].join(' or ') || 'no cluster'} / ${namespace || 'no namespace'}`;
}
