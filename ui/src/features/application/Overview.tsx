import { Link } from 'wouter';
import type { Activity, Application } from '../../api/generated';
import { useUrlParams } from '../../components/hooks';
import { ConfiguredLink, ExternalLink } from '../../components/Navigation';
import { OperationStatus } from '../../components/OperationStatus';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { isRequested, lastOperationOf, terminatorLabel } from '../../domain/activity';
import {
  destinationLabel,
  healthOf,
  initiatorLabel,
  isAutomated,
  isDeleting,
  refOf,
  revisionsOf,
  sourceLabel,
  sourcesOf,
  syncOf,
} from '../../domain/application';
import { linkTarget, titledUrl, webUrl } from '../../domain/links';
import { CommitLine } from './CommitLine';
import { useDeepLinks } from './useDeepLinks';

interface Props {
  application: Application;
  activity?: Activity;
}

function OperationNote({ application, activity }: Props) {
  const last = lastOperationOf(application, activity);
  const note = (at: string | undefined, by?: string) => (
    <small className="clip" title={by}>
      <Time value={at} />
      {by && (
        <>
          {' '}
          by <bdi>{by}</bdi>
        </>
      )}
    </small>
  );
  if (isDeleting(application)) return note(application.metadata.deletionTimestamp, activity?.deletedBy);
  if (!last || isRequested(application)) return null;
  return note(last.at, last.termination ? terminatorLabel(last.termination) : initiatorLabel(last));
}

function policyText(application: Application): string {
  if (!isAutomated(application)) return 'manual sync';
  const { prune, selfHeal } = application.spec.syncPolicy?.automated ?? {};
  return ['auto-sync', prune && 'prune', selfHeal && 'self-heal'].filter(Boolean).join(', ');
}

export function Overview({ application, activity }: Props) {
  const { hrefWith } = useUrlParams();
  const { spec, status } = application;
  const [[source, ...otherSources], [revision]] = [sourcesOf(spec), revisionsOf(status?.sync)];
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
            <CommitLine app={refOf(application)} revision={revision} />
          </dd>
        </div>
        <div>
          <dt>Last operation</dt>
          <dd>
            <Link href={hrefWith({ tab: 'operation' })}>
              <OperationStatus application={application} activity={activity} />
            </Link>
            <OperationNote application={application} activity={activity} />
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
