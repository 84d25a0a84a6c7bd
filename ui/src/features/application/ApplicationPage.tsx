import { PackageX } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { Activity, Application } from '../../api/generated';
import { useUrlParams } from '../../components/hooks';
import { PageHead, Tabs } from '../../components/Navigation';
import { Empty, ErrorNotice, Loading } from '../../components/Notice';
import { refOf, type AppRef } from '../../domain/application';
import { FavouriteButton } from '../applications/FavouriteButton';
import { SyncPanel } from '../plan/SyncPanel';
import { EventList } from '../resource/EventList';
import { ResourcePanel } from '../resource/ResourcePanel';
import { Actions } from './Actions';
import { ConditionsTab, DetailsTab } from './DetailsTab';
import { DiffTab } from './DiffTab';
import { HistoryTab } from './HistoryTab';
import { IncidentActions, IncidentBanners } from './Incident';
import { OperationTab } from './OperationTab';
import { Overview } from './Overview';
import { PromotionTab, useHasChain } from './PromotionTab';
import { ResourcesTab } from './ResourcesTab';
import { forestOf } from './tree';
import { useLiveApplication, useLiveTree } from './useLiveApplication';
import { Why } from './Why';
import './application.css';

const PARENT: [string, string] = ['/applications', 'Applications'];

function Shown({ application, activity }: { application: Application; activity?: Activity }) {
  const [app, { status }] = [refOf(application), application];
  const { params, hrefWith, setParams } = useUrlParams();
  const { tree, error } = useLiveTree(app);
  const { items, roots } = useMemo(() => forestOf(status?.resources, tree), [status?.resources, tree]);
  const [syncing, setSyncing] = useState<{ only?: string }>();
  const hasChain = useHasChain(application);

  const resources = () => (
    <>
      <ErrorNotice error={error} />
      {tree || error ? <ResourcesTab application={application} roots={roots} /> : <Loading />}
    </>
  );
  const tabs = [
    { id: 'resources', label: 'Resources', show: resources },
    {
      id: 'diff',
      label: 'Diff',
      count: status?.resources?.filter((resource) => resource.status === 'OutOfSync').length,
      show: () => <DiffTab application={application} />,
    },
    {
      id: 'operation',
      label: 'Operation',
      show: () => <OperationTab application={application} activity={activity} items={items} />,
    },
    { id: 'history', label: 'History', show: () => <HistoryTab application={application} /> },
    { id: 'promotion', label: 'Promotion', show: () => <PromotionTab application={application} /> },
    {
      id: 'conditions',
      label: 'Conditions',
      count: status?.conditions?.length,
      show: () => <ConditionsTab application={application} />,
    },
    { id: 'events', label: 'Events', show: () => <EventList app={app} /> },
    { id: 'details', label: 'Details', show: () => <DetailsTab application={application} /> },
  ].filter(({ id }) => id !== 'promotion' || hasChain || id === params.get('tab'));
  const current = tabs.find(({ id }) => id === params.get('tab'));
  const node = params.get('node');
  return (
    <div className="page">
      <PageHead title={app.name} parent={PARENT} note={<FavouriteButton application={application} />}>
        <IncidentActions application={application} activity={activity} />
        <Actions application={application} onSync={() => setSyncing({})} />
      </PageHead>
      <Overview application={application} activity={activity} />
      <IncidentBanners application={application} activity={activity} />
      <Why application={application} />
      <Tabs
        label="Views of the Application"
        current={current?.id ?? 'resources'}
        tabs={tabs.map((tab) => ({ ...tab, href: hrefWith({ tab: tab.id }) }))}
      />
      {(current?.show ?? resources)()}
      {node && Boolean(tree ?? error) && (
        <ResourcePanel
          key={node}
          application={application}
          item={items.get(node)}
          onSync={() => setSyncing({ only: node })}
          onClose={() => setParams({ node: undefined, pane: undefined })}
        />
      )}
      {syncing && <SyncPanel application={application} only={syncing.only} onClose={() => setSyncing(undefined)} />}
    </div>
  );
}

export default function ApplicationPage(app: AppRef) {
  const { query, application, activity, isGone } = useLiveApplication(app);
  if (application && !isGone) return <Shown application={application} activity={activity} />;
  return (
    <div className="page">
      <PageHead title={app.name} parent={PARENT} />
      {isGone ? (
        <Empty
          icon={PackageX}
          title={application ? 'This Application has been deleted' : 'No such Application'}
          action={
            <Link className="button" href="/applications">
              Go to the Applications
            </Link>
          }
        >
          {!application && 'It does not exist, or your account is not allowed to see it.'}
        </Empty>
      ) : query.error ? (
        <ErrorNotice error={query.error} retry={query.refetch} />
      ) : (
        <Loading />
      )}
    </div>
  );
}
