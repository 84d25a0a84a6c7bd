import { CircleCheck } from 'lucide-react';
import type { Application, ApplicationSource } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Yaml } from '../../components/Code';
import { Card, chips, Facts, pairs, Table } from '../../components/Data';
import { deepLinks } from '../../components/DeepLinks';
import { ExternalLink } from '../../components/Navigation';
import { Empty } from '../../components/Notice';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { refOf, sourcesOf } from '../../domain/application';
import { titledUrl } from '../../domain/links';
import { toYaml } from '../../domain/yaml';
import { editable } from '../editor/application';
import { ApplicationSubscriptions } from '../notifications/SubscriptionsCard';
import { BadgeCard } from './BadgeCard';
import { useDeepLinks } from './useDeepLinks';

export function ConditionsTab({ application }: { application: Application }) {
  const conditions = application.status?.conditions ?? [];
  if (conditions.length === 0) return <Empty icon={CircleCheck} title="No errors or warnings" />;
  return (
    <Table
      label="Conditions"
      rows={conditions}
      keyOf={({ type, message }) => `${type} ${message}`}
      columns={[
        ['Type', ({ type }) => <Status value={type.endsWith('Error') ? 'Error' : 'Warning'} label={type} />],
        ['Message', ({ message }) => <span className="text">{message}</span>],
        ['Since', ({ lastTransitionTime }) => <Time value={lastTransitionTime} />],
      ]}
    />
  );
}

function Source({ source }: { source: ApplicationSource }) {
  return (
    <Card title={source.name ? `Source ${source.name}` : 'Source'}>
      <Facts
        facts={[
          ['Repository', <ExternalLink url={source.repoURL ?? ''} />],
          ['Revision', source.targetRevision || 'HEAD'],
          ['Path', source.path],
          ['Chart', source.chart],
          ['Reference', source.ref],
          ['Value files', chips(source.helm?.valueFiles)],
          ['Parameters', chips(source.helm?.parameters?.map(({ name, value = '' }) => `${name}=${value}`))],
          ['Image overrides', chips(source.kustomize?.images)],
        ]}
      />
    </Card>
  );
}

export function DetailsTab({ application }: { application: Application }) {
  const { metadata, spec, status } = application;
  const windows = useCall('application.GetApplicationSyncWindows', refOf(application)).data;
  const links = useDeepLinks(application);
  const urls = status?.summary?.externalURLs?.map(titledUrl) ?? [];
  return (
    <div className="halves">
      <div className="stack">
        <Card title="Summary">
          <Facts
            facts={[
              ['Project', spec.project],
              ['Cluster', spec.destination?.name || spec.destination?.server],
              ['Namespace', spec.destination?.namespace],
              ['Rendered as', status?.sourceType ?? status?.sourceTypes?.join(', ')],
              ['Created', <Time value={metadata.creationTimestamp} />],
              ['Labels', chips(pairs(metadata.labels))],
              ['Images', chips(status?.summary?.images)],
              ['Sync options', chips(spec.syncPolicy?.syncOptions)],
              [
                'Sync windows',
                chips(
                  windows?.assignedWindows?.map(
                    ({ kind, schedule, duration }) => `${kind} ${schedule} for ${duration}`,
                  ),
                ),
              ],
              [
                'Syncs now',
                Boolean(windows?.assignedWindows?.length) && (windows?.canSync ? 'Allowed' : 'Blocked by a window'),
              ],
              [
                'External URLs',
                urls.length > 0 &&
                  urls.map(({ title, url }, index) => (
                    <p key={index}>
                      <ExternalLink url={url}>{title}</ExternalLink>
                    </p>
                  )),
              ],
              ['Links', deepLinks(links)],
            ]}
          />
        </Card>
        {Boolean(spec.info?.length) && (
          <Card title="Info">
            <Facts facts={spec.info?.map(({ name, value }) => [name, <ExternalLink url={value ?? ''} />]) ?? []} />
          </Card>
        )}
        {sourcesOf(spec).map((source, index) => (
          <Source key={index} source={source} />
        ))}
        <ApplicationSubscriptions application={application} />
        <BadgeCard application={application} />
      </div>
      <Yaml label="The Application's manifest" text={toYaml(editable(application))} />
    </div>
  );
}
