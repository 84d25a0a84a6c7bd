import type { ApplicationFacets, ApplicationQuery } from '../../api/generated';

const LISTED = [
  'metadata.name',
  'metadata.namespace',
  'metadata.labels',
  'metadata.deletionTimestamp',
  'spec.project',
  'spec.destination',
  ...['source', 'sources'].flatMap((source) =>
    ['repoURL', 'path', 'chart', 'targetRevision'].map((field) => `spec.${source}.${field}`),
  ),
  'spec.syncPolicy.automated',
  'operation.initiatedBy',
  'status.sync.status',
  'status.health.status',
  'status.conditions.type',
  'status.conditions.message',
  'status.operationState.phase',
  'status.operationState.startedAt',
  'status.operationState.finishedAt',
  'status.operationState.operation.sync.dryRun',
];

/** The fields that a tile or a row shows, as the API's `fields` parameter. */
export const listedFields = (prefix: string) => LISTED.map((field) => `${prefix}.${field}`).join(',');

export interface Facet {
  /** In the page's address. */
  param: string;
  label: string;
  counts: keyof ApplicationFacets;
  /** The values that a state can have. Other facets offer the values that occur. */
  states?: string[];
  /** For values that don't speak for themselves. */
  labels?: Record<string, string>;
}

export const FACETS: Facet[] = [
  { param: 'sync', label: 'Sync', counts: 'sync', states: ['Synced', 'OutOfSync', 'Unknown'] },
  {
    param: 'health',
    label: 'Health',
    counts: 'health',
    states: ['Healthy', 'Progressing', 'Degraded', 'Suspended', 'Missing', 'Unknown'],
  },
  {
    param: 'operation',
    label: 'Last operation',
    counts: 'operations',
    states: ['Succeeded', 'Pending', 'Running', 'Terminating', 'Failed', 'Error', 'Deleting', 'None'],
    labels: { None: 'Never synced' },
  },
  {
    param: 'hold',
    label: 'Held by',
    counts: 'holds',
    states: ['Paused', 'Rollback', 'Dependency'],
    labels: { Paused: 'Pause' },
  },
  { param: 'proj', label: 'Project', counts: 'projects' },
  { param: 'cluster', label: 'Cluster', counts: 'clusters' },
  { param: 'namespace', label: 'Namespace', counts: 'namespaces' },
];

export const FILTER_PARAMS = ['search', 'labels', 'repo', 'favourites', ...FACETS.map(({ param }) => param)];

export const SORTS = [
  ['name', 'Name'],
  ['project', 'Project'],
  ['sync', 'Sync'],
  ['health', 'Health, worst first'],
  ['-syncedAt', 'Last synced'],
  ['-createdAt', 'Newest'],
] as const;

export const valuesOf = (params: URLSearchParams, name: string) => params.get(name)?.split(',').filter(Boolean) ?? [];

export function sortOf(params: URLSearchParams): string {
  const asked = params.get('sort') ?? '';
  return SORTS.some(([key]) => key.replace('-', '') === asked.replace(/^-/, '')) ? asked : 'name';
}

/** As many names as fit in an address that proxies accept. */
export const MOST_NAMES = 100;

/** The API's `names` for those of `ids` that `among` has too. An empty list would mean all, so none is a name of nothing. */
export function onlyNamed(ids: readonly string[], among?: string[]): string[] {
  const names = ids.filter((id) => among?.includes(id) ?? true);
  return names.length > 0 ? names : ['/'];
}

export function queryOf(params: URLSearchParams, favourites: readonly string[] = []): ApplicationQuery {
  return {
    names: params.get('favourites') ? onlyNamed(favourites) : undefined,
    search: params.get('search') ?? '',
    selector: params.get('labels') ?? '',
    repo: params.get('repo') ?? '',
    syncStatuses: valuesOf(params, 'sync'),
    healthStatuses: valuesOf(params, 'health'),
    operations: valuesOf(params, 'operation'),
    holds: valuesOf(params, 'hold'),
    projects: valuesOf(params, 'proj'),
    clusters: valuesOf(params, 'cluster'),
    namespaces: valuesOf(params, 'namespace'),
    sort: sortOf(params),
  };
}

export const PAGE_SIZE = 100;

/** The pages that hold the items from `first` to `last`, and half a page to either side. */
export function pagesAround(first: number, last: number, total: number): number[] {
  const pageOf = (index: number) => Math.floor(Math.max(0, Math.min(index, total - 1)) / PAGE_SIZE);
  const [from, to] = [pageOf(first - PAGE_SIZE / 2), pageOf(last + PAGE_SIZE / 2)];
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}
