import { ArrowRight, CircleCheck, Ghost, RefreshCw } from 'lucide-react';
import { lazy, Suspense, useMemo, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Application, ApplicationResourceRequest, ResourceDiff } from '../../api/generated';
import { useCanOn, useSettings } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { Yaml } from '../../components/Code';
import { chips, Facts } from '../../components/Data';
import { deepLinks } from '../../components/DeepLinks';
import { Dialog } from '../../components/Dialog';
import { useUrlParams } from '../../components/hooks';
import { ExternalLink, Tabs } from '../../components/Navigation';
import { Empty, Loaded, Loading, Notice } from '../../components/Notice';
import { toneOf } from '../../components/Status';
import { Time } from '../../components/Time';
import { isDeleting, isOperating, pathOf, refOf } from '../../domain/application';
import { titledUrl } from '../../domain/links';
import { keyOf, parseManifest } from '../../domain/objects';
import { manifestYaml } from '../../domain/yaml';
import { ItemHealth, ItemSync } from '../application/ItemStatus';
import { podsOf, type Item } from '../application/tree';
import { ObjectLabel } from '../plan/PlanView';
import { EventList } from './EventList';
import { LiveManifest } from './LiveManifest';
import { containersOf } from './logs';
import { LogView } from './LogView';
import { differs, ObjectDiff } from './ObjectDiff';
import { isChildApplication, ResourceActions } from './ResourceActions';
import './resource.css';

const TerminalView = lazy(() => import('../terminal/TerminalView'));

function Summary({ item, request }: { item: Item; request: ApplicationResourceRequest }) {
  const links = useCall('application.ListResourceLinks', request, { enabled: item.isLive, gcTime: 0 });
  const urls = item.networkingInfo?.externalURLs?.map(titledUrl) ?? [];
  return (
    <>
      {item.health?.message && (
        <Notice tone={toneOf(item.health.status ?? '')}>
          <p className="text">{item.health.message}</p>
        </Notice>
      )}
      <Facts
        facts={[
          ['Kind', item.kind],
          ['API version', [item.group, item.version].filter(Boolean).join('/')],
          ['Name', item.name],
          ['Namespace', item.namespace],
          ['UID', item.uid && <code>{item.uid}</code>],
          ['Created', item.createdAt && <Time value={item.createdAt} />],
          ['Sync wave', item.managed?.syncWave],
          ...(item.info?.map(({ name = '', value }): [string, ReactNode] => [name, value]) ?? []),
          ['Images', chips(item.images)],
          ['Addresses', chips(item.networkingInfo?.ingress?.map(({ hostname, ip = '' }) => hostname || ip))],
          [
            'External URLs',
            urls.length > 0 &&
              urls.map(({ title, url }, index) => (
                <p key={index}>
                  <ExternalLink url={url}>{title}</ExternalLink>
                </p>
              )),
          ],
          ['Links', item.isLive && deepLinks(links)],
        ]}
      />
    </>
  );
}

interface Props {
  application: Application;
  onSync: () => void;
}

function Panes({ application, item, onSync }: Props & { item: Item }) {
  const { params, hrefWith } = useUrlParams();
  const app = refOf(application);
  const { group, version = '', kind = '', namespace, name = '', managed, isLive } = item;
  const request = { ...app, group, version, kind, namespace, resourceName: name };
  const subject = { application, item, request };
  const [canSync, canReadLogs] = [useCanOn(application, 'sync'), useCanOn(application, 'get', 'logs')];
  const [canExec, { execEnabled }] = [useCanOn(application, 'create', 'exec'), useSettings()];
  const liveQuery = useCall('application.GetResource', request, { enabled: isLive, gcTime: 0 });
  const diffQuery = useCall(
    'application.ManagedResources',
    { applicationName: app.name, appNamespace: app.appNamespace, group, kind, namespace, name },
    { enabled: Boolean(managed), gcTime: 0 },
  );
  const live = useMemo(() => parseManifest(liveQuery.data?.manifest), [liveQuery.data]);
  const containers = containersOf(live);

  const withDiff = (show: (diff?: ResourceDiff) => ReactNode) => (
    <Loaded query={diffQuery}>{({ items }) => show(items?.find((diff) => keyOf(diff) === item.key))}</Loaded>
  );
  const showDiff = (diff?: ResourceDiff) =>
    diff && differs(diff) ? (
      <ObjectDiff diff={diff} />
    ) : (
      <Empty icon={CircleCheck} title="No differences">
        The object is as the source declares it.
      </Empty>
    );
  const showDesired = (diff?: ResourceDiff) => {
    const text = manifestYaml(parseManifest(diff?.targetState));
    return text ? (
      <Yaml label="Desired manifest" text={text} />
    ) : (
      <Empty icon={Ghost} title="The source does not declare this object" />
    );
  };
  const panes = [
    { id: 'summary', label: 'Summary', show: () => <Summary item={item} request={request} /> },
    managed && !managed.hook && { id: 'diff', label: 'Diff', show: () => withDiff(showDiff) },
    isLive && {
      id: 'live',
      label: 'Live',
      show: () => <Loaded query={liveQuery}>{() => <LiveManifest live={live} {...subject} />}</Loaded>,
    },
    managed && { id: 'desired', label: 'Desired', show: () => withDiff(showDesired) },
    isLive && { id: 'events', label: 'Events', show: () => <EventList app={app} object={item} /> },
    isLive &&
      canReadLogs &&
      (containers.length > 0 || podsOf(item).length > 0) && {
        id: 'logs',
        label: 'Logs',
        show: () => (
          <Loaded query={liveQuery}>{() => <LogView app={app} item={item} containers={containers} />}</Loaded>
        ),
      },
    isLive &&
      !group &&
      kind === 'Pod' &&
      execEnabled &&
      canExec && {
        id: 'terminal',
        label: 'Terminal',
        show: () => (
          <Loaded query={liveQuery}>
            {() => (
              <Suspense fallback={<Loading />}>
                <TerminalView application={application} pod={item} containers={containers} />
              </Suspense>
            )}
          </Loaded>
        ),
      },
  ].filter((pane) => typeof pane === 'object');
  const wanted = params.get('pane') ?? (managed?.status === 'OutOfSync' ? 'diff' : 'summary');
  const current = panes.find(({ id }) => id === wanted) ?? panes[0];
  return (
    <>
      <div className="resource-head">
        <div className="row">
          <ItemHealth item={item} />
          <ItemSync item={item} />
          <span className="grow" />
          {isChildApplication(item) && isLive && (
            <Link className="button" href={pathOf({ name, appNamespace: namespace })}>
              <ArrowRight />
              Open the Application
            </Link>
          )}
          {canSync && managed && !managed.hook && !isOperating(application) && !isDeleting(application) && (
            <Button icon={RefreshCw} onClick={onSync}>
              Sync
            </Button>
          )}
          {isLive && <ResourceActions {...subject} />}
        </div>
        <Tabs
          label="Views of the object"
          replace
          current={current?.id ?? ''}
          tabs={panes.map((pane) => ({ ...pane, href: hrefWith({ pane: pane.id }) }))}
        />
      </div>
      <div className="dialog-body stack" tabIndex={0}>
        {current?.show()}
      </div>
    </>
  );
}

export function ResourcePanel({ item, onClose, ...props }: Props & { item?: Item; onClose: () => void }) {
  return (
    <Dialog shape="drawer" title={item ? <ObjectLabel object={item} /> : 'Object'} onClose={onClose}>
      {item ? (
        <Panes item={item} {...props} />
      ) : (
        <Empty icon={Ghost} title="This object is no longer part of the Application" />
      )}
    </Dialog>
  );
}
