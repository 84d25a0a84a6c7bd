import type { Application, ApplicationDestination, ApplicationSource, OperationInitiator } from '../api/generated';

export interface AppRef {
  name: string;
  appNamespace?: string;
}

export const refOf = ({ metadata }: Pick<Application, 'metadata'>): AppRef => ({
  name: metadata.name ?? '',
  appNamespace: metadata.namespace,
});

export const idOf = ({ metadata }: Pick<Application, 'metadata'>) => `${metadata.namespace}/${metadata.name}`;

export function pathOf({ name, appNamespace }: AppRef): string {
  return ['/applications', ...[appNamespace, name].flatMap((part) => (part ? encodeURIComponent(part) : []))].join('/');
}

export function sourcesOf({ source, sources }: { source?: ApplicationSource; sources?: ApplicationSource[] }) {
  return sources?.length ? sources : source ? [source] : [];
}

export function revisionsOf(holder?: { revision?: string; revisions?: string[] }): string[] {
  return holder?.revisions?.length ? holder.revisions : holder?.revision ? [holder.revision] : [];
}

export const healthOf = (application: Application) => application.status?.health?.status || 'Unknown';

export const syncOf = (application: Application) => application.status?.sync?.status || 'Unknown';

export function isAutomated({ spec }: Application): boolean {
  const automated = spec.syncPolicy?.automated;
  return automated !== undefined && automated.enabled !== false;
}

export function isOperating({ operation, status }: Application): boolean {
  return operation !== undefined || ['Running', 'Terminating'].includes(status?.operationState?.phase ?? '');
}

export const APPROVAL_PENDING = 'ApprovalPendingWarning';

export function awaitsApproval({ status }: Application): boolean {
  return status?.conditions?.some(({ type }) => type === APPROVAL_PENDING) ?? false;
}

export const isDeleting = ({ metadata }: Application) => Boolean(metadata.deletionTimestamp);

export const IN_CLUSTER = 'https://kubernetes.default.svc';

export const clusterLabel = (cluster: string) =>
  cluster === IN_CLUSTER ? 'in-cluster' : cluster.replace(/^https:\/\//, '');

export function destinationLabel({ name, server, namespace }: ApplicationDestination = {}): string {
  return [clusterLabel(name || server || ''), namespace].filter(Boolean).join(' / ');
}

/** The last part of the repository's address, and what is read there. */
export function sourceLabel({ repoURL, path, chart }: ApplicationSource): string {
  const repository = (repoURL ?? '')
    .replace(/(\.git)?\/?$/, '')
    .split(/[/:]/)
    .at(-1);
  return [repository, chart || (path === '.' ? '' : path)].filter(Boolean).join(' / ');
}

export const initiatorLabel = (by?: OperationInitiator) =>
  by?.automated ? 'automated sync' : by?.username || 'someone unknown';

export const isCommit = (revision: string) => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(revision);

export const shortRevision = (revision: string) =>
  isCommit(revision) ? revision.slice(0, 7) : revision.replace(/^(sha256:.{12}).+/, '$1');
