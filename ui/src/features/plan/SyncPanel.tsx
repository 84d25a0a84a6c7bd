import { keepPreviousData } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../../api/client';
import type { Application } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { ActionDialog } from '../../components/Dialog';
import { CheckField, TextField } from '../../components/Field';
import { useSettled } from '../../components/hooks';
import { Loaded, Notice } from '../../components/Notice';
import { Revision } from '../../components/Revision';
import { SyncOptions } from '../../components/SyncOptions';
import { toast } from '../../components/Toasts';
import { isAutomated, refOf, sourceLabel, sourcesOf } from '../../domain/application';
import { withSwitch } from '../../domain/syncOptions';
import { counted, formatCount } from '../../domain/words';
import { confirmPlan, STEADY } from './confirmPlan';
import { deletionsOf, syncRequest, type SyncChoices } from './plan';
import { PlanView } from './PlanView';
import { ResourceChooser } from './ResourceChooser';

const FLAGS = [
  ['prune', 'Prune', 'Deletes what is no longer declared.'],
  ['dryRun', 'Dry Run', 'Asks the API server, and changes nothing.'],
  ['applyOnly', 'Apply Only', 'Runs no hooks.'],
  ['force', 'Force', 'Deletes and creates an object that cannot be changed in place.'],
] as const;

interface Props {
  application: Application;
  /** The key of the one object to begin with. */
  only?: string;
  onClose: () => void;
}

export function SyncPanel({ application, only, onClose }: Props) {
  const [{ spec }, app, sources] = [application, refOf(application), sourcesOf(application.spec)];
  const [choices, setChoices] = useState<SyncChoices>({
    revisions: sources.map(() => ''),
    prune: false,
    dryRun: false,
    applyOnly: false,
    force: false,
    options: spec.syncPolicy?.syncOptions ?? [],
  });
  const [chosen, setChosen] = useState<ReadonlySet<string> | undefined>(only ? new Set([only]) : undefined);
  const change = (part: Partial<SyncChoices>) => setChoices({ ...choices, ...part });

  const picked =
    chosen &&
    [...chosen].sort().map((key) => {
      const [group, kind = '', namespace, name = ''] = key.split('/');
      return { group, kind, namespace, name };
    });
  // To the server an empty list means everything.
  const isEmpty = picked?.length === 0;
  const typed = JSON.stringify(choices.revisions);
  const settled = useSettled(typed, 500);
  const request = syncRequest(app, Boolean(spec.sources?.length), {
    ...choices,
    revisions: JSON.parse(settled) as string[],
    resources: picked,
  });
  const plan = useCall('insight.SyncPlan', request, {
    ...STEADY,
    placeholderData: keepPreviousData,
    enabled: !isEmpty,
  });
  const isOutdated = plan.isPending || plan.isPlaceholderData || typed !== settled;
  const deletions = choices.dryRun || isEmpty ? 0 : deletionsOf(plan.data).length;
  const resources = plan.data?.resources ?? [];
  // A sync that may delete starts only with a plan.
  const isUnplanned = !plan.data && !isOutdated && !choices.dryRun;
  const mayDelete = choices.prune || choices.force || choices.options.includes('Force=true');

  async function run() {
    const shown = choices.dryRun ? undefined : plan.data?.id;
    await confirmPlan(call('application.Sync', { ...request, plan: shown }), plan.refetch);
    toast(`${choices.dryRun ? 'A dry run' : 'A sync'} of ${app.name} has started.`);
  }
  const creationOf = (namespace: string) =>
    namespace === spec.destination?.namespace && (
      <Button onClick={() => change({ options: withSwitch(choices.options, 'CreateNamespace=true', true) })}>
        Create it in this sync
      </Button>
    );
  const verb = choices.dryRun
    ? 'Start the dry run'
    : deletions > 0
      ? `Sync and delete ${counted(deletions, 'object')}`
      : isUnplanned && !mayDelete
        ? 'Sync without a plan'
        : 'Sync';
  return (
    <ActionDialog
      title={`Sync ${app.name}`}
      shape="drawer"
      verb={verb}
      isDangerous={deletions > 0}
      isBlocked={isOutdated || isEmpty || (isUnplanned && mayDelete)}
      isUnsaved={false}
      run={run}
      onClose={onClose}
    >
      <div className="sync-panel">
        <div className="stack">
          {sources.map((source, index) => (
            <TextField
              key={index}
              label={sources.length > 1 ? `Revision of ${source.name || sourceLabel(source)}` : 'Revision'}
              placeholder={source.targetRevision || 'HEAD'}
              hint={
                isAutomated(application) && index === 0
                  ? 'Under automated sync, another revision can only be tried in a dry run.'
                  : undefined
              }
              value={choices.revisions[index] ?? ''}
              onChange={(revision) =>
                change({ revisions: sources.map((_, at) => (at === index ? revision : (choices.revisions[at] ?? ''))) })
              }
            />
          ))}
          {FLAGS.map(([flag, label, hint]) => (
            <CheckField
              key={flag}
              label={label}
              hint={hint}
              value={choices[flag]}
              onChange={(value) => change({ [flag]: value })}
            />
          ))}
          <details className="section">
            <summary>
              Options <span className="muted">{choices.options.length > 0 && `${choices.options.length} set`}</span>
            </summary>
            <div className="stack">
              <SyncOptions options={choices.options} onChange={(options) => change({ options })} />
              <TextField
                label="Retries"
                type="number"
                placeholder={String(spec.syncPolicy?.retry?.limit ?? 0)}
                value={String(choices.retry?.limit ?? '')}
                onChange={(limit) =>
                  change({ retry: limit ? { ...spec.syncPolicy?.retry, limit: Math.trunc(Number(limit)) } : undefined })
                }
              />
            </div>
          </details>
          <details className="section" open={only !== undefined}>
            <summary>
              Resources{' '}
              <span className="muted">
                {picked ? `${formatCount(picked.length)} of ${formatCount(resources.length)}` : 'all'}
              </span>
            </summary>
            <div className="stack">
              <ResourceChooser
                resources={resources}
                changes={isEmpty ? [] : plan.data?.changes}
                chosen={chosen}
                onChange={setChosen}
              />
            </div>
          </details>
        </div>
        <section className="stack" aria-label="Plan" aria-busy={isOutdated}>
          <p className="row">
            <strong>Plan</strong>
            {plan.data?.revisions?.map((revision, index) => (
              <span key={index} className="muted">
                at <Revision revision={revision} repository={sources[index]?.repoURL} />
              </span>
            ))}
          </p>
          {isEmpty ? (
            <Notice tone="warn">Choose at least one object.</Notice>
          ) : (
            <Loaded query={plan}>
              {(data) => (
                <PlanView
                  plan={data}
                  nothing="This sync would change nothing."
                  keptHeading="kept"
                  remedyFor={creationOf}
                />
              )}
            </Loaded>
          )}
        </section>
      </div>
    </ActionDialog>
  );
}
