import { Status } from '../../components/Status';
import type { Item } from './tree';

export function ItemSync({ item: { managed, isOrphan } }: { item: Item }) {
  if (isOrphan) return <Status value="Warning" label="Orphaned" />;
  if (managed?.hook) return <span className="chip">hook</span>;
  if (managed?.requiresPruning) return <Status value="PruneSkipped" label="To be pruned" />;
  return managed?.status ? <Status value={managed.status} /> : null;
}

export function ItemHealth({ item: { health } }: { item: Item }) {
  return health?.status ? <Status value={health.status} /> : null;
}

/** A Pod's reason, such as `CrashLoopBackOff`. */
export const reasonOf = ({ info }: Item) => info?.find(({ name }) => name === 'Status Reason')?.value;
