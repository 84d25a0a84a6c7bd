import { Link } from 'wouter';
import type { Application } from '../../api/generated';
import { useCall } from '../../api/queries';
import { useUrlParams } from '../../components/hooks';
import { ConfiguredLink, ExternalLink } from '../../components/Navigation';
import { OperationStatus } from '../../components/OperationStatus';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import {
  destinationLabel,
  healthOf,
  initiatorLabel,
  isAutomated,
  isCommit,
  refOf,
  revisionsOf,
  sourceLabel,
  sourcesOf,
  syncOf,
} from '../../domain/application';
import { linkTarget, titledUrl, webUrl } from '../../domain/links';
import { authorName, firstLine } from '../../domain/words';
import { useDeepLinks } from './useDeepLinks';

function Commit({ application, revision }: { application: Application; revision: string }) {
  const { data } = useCall(
    'application.RevisionMetadata',
    { ...refOf(application), revision },
    { staleTime: Infinity },
  );
  return (
    data && (
      <small className="clip" title={data.message}>
        <bdi>{firstLine(data.message)}</bdi> · <bdi>{authorName(data.author)}</bdi>
      </small>
    )
  );
}

function policyText(application: Application): string {
  if (!isAutomated(application)) return 'manual sync';
  const { prune, selfHeal } = application.spec.syncPolicy?.automated ?? {};
  return ['auto-sync', prune && 'prune', selfHeal && 'self-heal'].filter(Boolean).join(', ');
}

export function Overview({ application }: { application: Application }) {
  const { hrefWith } = useUrlParams();
  const { spec, status } = application;
  const [[source, ...otherSources], [revision], state] = [
    sourcesOf(spec),
    revisionsOf(status?.sync),
    status?.operationState,
  ];
  const links = [
    ...(status?.summary?.externalURLs?.map(titledUrl) ?? []),
    ...(spec.info?.map(({ name, value }) => ({ title: name, url: value ?? '' })) ?? []),
  ].filter(({ url }) => webUrl(url));
  const deepLinks = useDeepLinks(application).data?.items?.filter(({ url }) => linkTarget(url)) ?? [];
  return (
    <section className="overview" aria-label="Status">
      <dl>
        <div>
          <dt>Health</dt>
          <dd>
            <Status value={healthOf(application)} />
            {status?.health?.lastTransitionTime && (
              <small className="clip">
                changed <Time value={status.health.lastTransitionTime} />
              </small>
            )}
          </dd>
        </div>
        <div>
          <dt>Sync</dt>
          <dd>
            <span className="row">
              <Status value={syncOf(application)} />
              {revision && <Revision revision={revision} repository={source?.repoURL} />}
            </span>
            {revision && isCommit(revision) && <Commit application={application} revision={revision} />}
          </dd>
        </div>
        <div>
          <dt>Last operation</dt>
          <dd>
            <Link href={hrefWith({ tab: 'operation' })}>
              <OperationStatus application={application} />
            </Link>
            {state && (
              <small className="clip">
                {state.operation?.sync?.dryRun && 'dry run, '}
                <Time value={state.finishedAt ?? state.startedAt} /> by{' '}
                <bdi>{initiatorLabel(state.operation?.initiatedBy)}</bdi>
              </small>
            )}
          </dd>
        </div>
        <div>
          <dt>Source</dt>
          <dd>
            <bdi className="clip" title={source?.repoURL}>
              {source ? sourceLabel(source) : 'None'}
              {otherSources.length > 0 && ` and ${otherSources.length} more`}
            </bdi>
            <small className="clip">
              {source?.targetRevision || 'HEAD'} · {policyText(application)}
            </small>
          </dd>
        </div>
        <div>
          <dt>Destination</dt>
          <dd>
            <bdi className="clip">{destinationLabel(spec.destination)}</bdi>
            <small className="clip">project {spec.project}</small>
          </dd>
        </div>
      </dl>
      {links.length + deepLinks.length > 0 && (
        <p className="overview-links">
          {deepLinks.slice(0, 12).map(({ title, url, description }, index) => (
            <ConfiguredLink key={index} url={url} title={description || undefined}>
              {title}
            </ConfiguredLink>
          ))}
          {links.slice(0, 12).map(({ title, url }, index) => (
            <ExternalLink key={index} url={url}>
              {title}
            </ExternalLink>
          ))}
        </p>
      )}
    </section>
  );
}
