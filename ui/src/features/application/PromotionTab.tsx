import { useQuery } from '@tanstack/react-query';
import { Route } from 'lucide-react';
import { useEffect, useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { Application, PromotionStage, PromotionState } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Empty, Loaded, Notice } from '../../components/Notice';
import { Holds } from '../../components/OperationStatus';
import { Revision } from '../../components/Revision';
import { Status } from '../../components/Status';
import { outcomeLabel } from '../../domain/activity';
import { pathOf, refOf, type AppRef } from '../../domain/application';
import { duration } from '../../domain/words';
import { CommitLine } from './CommitLine';

/** The stream of the list tells of most changes, but not of a commit that leaves an Application Synced. */
const POLL_MS = 15_000;

/** Whether the Application depends on another, or another on it. */
export function useHasChain(application: Application): boolean {
  const [app, depends] = [refOf(application), Boolean(application.metadata.annotations?.['windlass.dev/depends-on'])];
  const query = useQuery({
    queryKey: ['has a chain', app],
    queryFn: async ({ signal }) => Boolean((await call('insight.Promotion', app, signal)).stages?.length),
    enabled: !depends,
  });
  return depends || query.data === true;
}

function TimeLeft({ until }: { until: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <Status value="Dependency" label={`Soak: ${duration(Date.parse(until) - now)} left`} />;
}

function Commits({ label, app, revisions }: { label: string; app: AppRef; revisions?: string[] }) {
  return (
    <div>
      <p className="row">
        <span className="muted">{label}</span>{' '}
        {revisions?.map((revision, index) => <Revision key={index} revision={revision} />) ?? 'nothing yet'}
      </p>
      <CommitLine app={app} revision={revisions?.[0]} />
    </div>
  );
}

function StageState({ app, state }: { app: AppRef; state: PromotionState }) {
  const { sync, health, activity, deployed, pending, soaksUntil, waiting, automated, soak, dependsOn } = state;
  const last = activity.lastOperation;
  const after = dependsOn?.map((id) => id.replace(`${app.appNamespace}/`, '')).join(', ');
  return (
    <>
      <p className="row">
        <Status value={sync} />
        <Status value={health} />
        {last && last.phase !== 'Succeeded' && <Status value={last.phase} label={outcomeLabel(last)} />}
        <Holds activity={activity} />
      </p>
      <Commits label="Runs" app={app} revisions={deployed} />
      {pending && <Commits label={activity.rollback ? 'Kept out' : 'Next'} app={app} revisions={pending} />}
      {soaksUntil ? <TimeLeft until={soaksUntil} /> : waiting && <small className="text waiting">{waiting}</small>}
      {(after || !automated) && (
        <small className="text">
          {[!automated && 'Manual sync', after && `After ${after}`, after && soak && `soak ${soak}`]
            .filter(Boolean)
            .join(' · ')}
        </small>
      )}
    </>
  );
}

function Stage({ stage: { name, namespace, state }, own }: { stage: PromotionStage; own: AppRef }) {
  const [app, isOwn] = [{ name, appNamespace: namespace }, name === own.name && namespace === own.appNamespace];
  const label = namespace === own.appNamespace ? name : `${namespace}/${name}`;
  return (
    <section className="card stack tight" aria-label={label} aria-current={isOwn}>
      <h2 className="text">{state && !isOwn ? <Link href={`${pathOf(app)}?tab=promotion`}>{label}</Link> : label}</h2>
      {state ? (
        <StageState app={app} state={state} />
      ) : (
        <p className="muted">It does not exist, or your account is not allowed to see it.</p>
      )}
    </section>
  );
}

export function PromotionTab({ application }: { application: Application }) {
  const app = refOf(application);
  const query = useCall('insight.Promotion', app, { refetchInterval: POLL_MS, gcTime: 0 });
  return (
    <Loaded query={query}>
      {({ stages = [], isTruncated }) =>
        stages.length === 0 ? (
          <Empty icon={Route} title="It is in no promotion chain">
            An Application follows another with the annotations windlass.dev/depends-on and windlass.dev/soak.
          </Empty>
        ) : (
          <>
            <ol className="chain" aria-label="Promotion">
              {[...new Set(stages.map(({ step }) => step))].map((step) => (
                <li key={step} className="stack">
                  {stages
                    .filter((stage) => stage.step === step)
                    .map((stage) => (
                      <Stage key={`${stage.namespace}/${stage.name}`} stage={stage} own={app} />
                    ))}
                </li>
              ))}
            </ol>
            {isTruncated && <Notice tone="muted">These are the nearest {stages.length}. The chain has more.</Notice>}
          </>
        )
      }
    </Loaded>
  );
}
