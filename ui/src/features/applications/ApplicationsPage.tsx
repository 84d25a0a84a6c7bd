import { keepPreviousData, useMutation, useQuery } from '@tanstack/react-query';
import { Boxes, LayoutGrid, ListFilter, Plus, RefreshCw, RotateCw, Rows3, SearchX, Star, X } from 'lucide-react';
import { lazy, Suspense, useCallback, useEffect, useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { Application, ApplicationQuery } from '../../api/generated';
import { rbacName, useCanSomewhere, useSettings } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { SearchField, SelectField } from '../../components/Field';
import { useIsNarrow, useUrlParams } from '../../components/hooks';
import { PageHead, Segments } from '../../components/Navigation';
import { Empty, Loaded } from '../../components/Notice';
import { toastError } from '../../components/Toasts';
import { idOf, refOf, type AppRef } from '../../domain/application';
import { counted, formatCount } from '../../domain/words';
import { useFavourites } from './favourites';
import { FilterPanel, useTypedParam } from './FilterPanel';
import { FILTER_PARAMS, queryOf, sortOf, SORTS } from './filters';
import { Rows } from './Rows';
import { Tiles } from './Tiles';
import { pageOptions } from './usePages';
import { allMatching, MOST_SELECTED, useSelection, type Selection } from './useSelection';
import './applications.css';

const BulkDialog = lazy(() => import('./BulkDialog'));
const SyncFromList = lazy(() => import('./SyncFromList'));

const VIEW_KEY = 'windlass.view';
const SEARCH_ID = 'search-applications';

interface Job {
  verb: 'Sync' | 'Refresh';
  applications: Application[];
}

interface BarProps {
  selected: Selection;
  /** Whether all of them are known to match the filters. */
  isChecked: boolean;
  onChange: (selected: Selection) => void;
  onStart: (job: Job) => void;
  query: ApplicationQuery;
  total: number;
}

function SelectionBar({ selected, isChecked, onChange, onStart, query, total }: BarProps) {
  const { controllerNamespace } = useSettings();
  const all = [...selected.values()];
  const questions = all.map(({ spec, metadata }) => ({
    resource: 'applications',
    action: 'sync',
    object: rbacName(spec.project, metadata, controllerNamespace),
  }));
  const answers = useCall('permission.Check', { questions }, { gcTime: 0 }).data?.answers;
  const syncable = all.filter((_, index) => answers?.[index]);
  const selectAll = useMutation({
    mutationFn: () => call('application.List', allMatching(query)),
    onSuccess: ({ items }) => onChange(new Map(items?.map((application) => [idOf(application), application]))),
    onError: toastError,
  });
  return (
    <section className="selection-bar" aria-label="Selection">
      <strong role="status">{formatCount(selected.size)} selected</strong>
      {selected.size < Math.min(total, MOST_SELECTED) && (
        <Button tone="quiet" isBusy={selectAll.isPending} onClick={() => selectAll.mutate()}>
          {total > MOST_SELECTED
            ? `Select the first ${formatCount(MOST_SELECTED)}`
            : `Select all ${formatCount(total)}`}
        </Button>
      )}
      <Button icon={RotateCw} disabled={!isChecked} onClick={() => onStart({ verb: 'Refresh', applications: all })}>
        Refresh
      </Button>
      {syncable.length > 0 && (
        <Button
          tone="primary"
          icon={RefreshCw}
          disabled={!isChecked}
          onClick={() => onStart({ verb: 'Sync', applications: syncable })}
        >
          Sync{syncable.length < all.length && ` the ${formatCount(syncable.length)} that you may`}
        </Button>
      )}
      <Button tone="quiet" icon={X} label="Clear the selection" onClick={() => onChange(new Map())} />
    </section>
  );
}

function useSlashToSearch() {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (
        event.key !== '/' ||
        (event.target as Element).closest('input:not([type=checkbox]), textarea, select, dialog')
      )
        return;
      event.preventDefault();
      document.getElementById(SEARCH_ID)?.focus();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

export function ApplicationsPage() {
  const { params, setParams } = useUrlParams();
  const query = queryOf(params, useFavourites());
  const first = useQuery({ ...pageOptions(query, 0), placeholderData: keepPreviousData });
  const { selected, setSelected, isChecked } = useSelection(query);
  // A job outlasts its selection, which empties as the Applications leave the filter.
  const [job, setJob] = useState<Job>();
  const [syncing, setSyncing] = useState<AppRef>();
  const [showsFilters, setShowsFilters] = useState(false);
  const [isNarrow, canCreate] = [useIsNarrow(), useCanSomewhere('applications', 'create')];
  useSlashToSearch();

  const onSync = useCallback((application: Application) => setSyncing(refOf(application)), []);
  const onToggle = useCallback(
    (application: Application) => {
      setSelected((before) => {
        const after = new Map(before);
        return after.delete(idOf(application)) ? after : after.set(idOf(application), application);
      });
    },
    [setSelected],
  );
  const view = (params.get('view') ?? localStorage.getItem(VIEW_KEY)) === 'list' ? 'list' : 'tiles';
  const setView = (next: string) => {
    localStorage.setItem(VIEW_KEY, next);
    setParams({ view: next }, { replace: true });
  };
  const setSort = (sort: string) => {
    setParams({ sort });
    scrollTo(0, 0);
  };
  const total = first.data?.summary?.total ?? 0;
  const isFiltered = FILTER_PARAMS.some((name) => params.get(name));
  const isBare = first.isSuccess && !first.isPlaceholderData && total === 0 && !isFiltered;
  const clear = (
    <Button icon={X} onClick={() => setParams(Object.fromEntries(FILTER_PARAMS.map((name) => [name, undefined])))}>
      Clear filters
    </Button>
  );
  const create = canCreate && (
    <Link href="/new" className="button primary">
      <Plus />
      New Application
    </Link>
  );
  const search = useTypedParam('search', 150);

  if (isBare) {
    return (
      <div className="page">
        <PageHead title="Applications" />
        <Empty icon={Boxes} title="No Applications yet" action={create}>
          An Application deploys a directory in Git, or a Helm chart, to a cluster and keeps it there.
          {!canCreate && ' There may be some that your account is not allowed to see.'}
        </Empty>
      </div>
    );
  }
  return (
    <div className="page">
      <PageHead
        title="Applications"
        note={
          first.data && (
            <span className="muted" role="status">
              {isFiltered ? counted(total, 'match', 'matches') : `${formatCount(total)} in all`}
            </span>
          )
        }
      >
        {create}
      </PageHead>
      <div className="fleet">
        <div className="toolbar">
          <SearchField id={SEARCH_ID} label="Search by name" {...search} />
          <Button
            className="favourite"
            icon={Star}
            aria-pressed={Boolean(query.names)}
            onClick={() => setParams({ favourites: query.names ? undefined : 'true' })}
          >
            Favourites
          </Button>
          {isNarrow && (
            <Button icon={ListFilter} aria-expanded={showsFilters} onClick={() => setShowsFilters(!showsFilters)}>
              Filters
            </Button>
          )}
          {query.repo && <bdi className="chip">{query.repo}</bdi>}
          {isFiltered && clear}
          <span className="grow" />
          {view === 'tiles' && <SelectField label="Sort" options={SORTS} value={sortOf(params)} onChange={setSort} />}
          <Segments
            label="View"
            value={view}
            onChange={setView}
            options={[
              ['tiles', 'Tiles', LayoutGrid],
              ['list', 'Table', Rows3],
            ]}
          />
        </div>
        {(!isNarrow || showsFilters) && <FilterPanel list={first.data} />}
        <div className="fleet-items stack" aria-busy={first.isPlaceholderData}>
          <Loaded query={first}>
            {(firstPage) => {
              const shared = { listing: { query, firstPage }, selected, onToggle, onSync };
              if (total === 0)
                return (
                  <Empty icon={SearchX} title="No Application matches">
                    Try another name, or fewer filters.
                    {query.names && ' The star on an Application makes it a favourite.'}
                  </Empty>
                );
              return view === 'tiles' ? <Tiles {...shared} /> : <Rows {...shared} onSort={setSort} />;
            }}
          </Loaded>
        </div>
      </div>
      {selected.size > 0 && (
        <SelectionBar
          selected={selected}
          isChecked={isChecked}
          onChange={setSelected}
          onStart={setJob}
          query={query}
          total={total}
        />
      )}
      <Suspense>{job && <BulkDialog {...job} onClose={() => setJob(undefined)} />}</Suspense>
      <Suspense>{syncing && <SyncFromList app={syncing} onClose={() => setSyncing(undefined)} />}</Suspense>
    </div>
  );
}
