import { useMutation } from '@tanstack/react-query';
import { GitBranch, Pencil, PlugZap, Plus } from 'lucide-react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { RepoCreds, Repository } from '../../api/generated';
import { useCan, useCanSomewhere } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { Table } from '../../components/Data';
import { PageHead } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toastError } from '../../components/Toasts';
import { ConnectDialog, EditRepositoryDialog } from './ConnectDialog';
import { Connection, PagedTable, POLLED, Remove, scopedName, usePaging } from './shared';

function Edit({ stored, what }: { stored: Repository | RepoCreds; what: string }) {
  const dialog = (close: () => void) => <EditRepositoryDialog stored={stored} onClose={close} />;
  return <Opener tone="quiet" icon={Pencil} label={`Edit ${what}`} dialog={dialog} />;
}

function RepositoryActions({ repository }: { repository: Repository }) {
  const { repo, project } = repository;
  const request = { repo, appProject: project };
  const listAgain = () => reload('repository.ListRepositories');
  const test = useMutation({
    mutationFn: () => call('repository.Get', { ...request, forceRefresh: true }).then(listAgain),
    onError: toastError,
  });
  return (
    <span className="row end">
      <Button
        tone="quiet"
        icon={PlugZap}
        label={`Test the connection to ${repo}`}
        isBusy={test.isPending}
        onClick={() => test.mutate()}
      />
      {useCan('repositories', 'update', scopedName(project, repo)) && <Edit stored={repository} what={repo} />}
      {useCan('repositories', 'delete', scopedName(project, repo)) && (
        <Remove
          isCompact
          verb="Disconnect"
          what={repo}
          run={() => call('repository.DeleteRepository', request).then(listAgain)}
        >
          Its credentials are forgotten. Applications that need them stop following the repository; their objects stay.
        </Remove>
      )}
    </span>
  );
}

function TemplateActions({ template }: { template: RepoCreds }) {
  const { url } = template;
  const run = () =>
    call('repocreds.DeleteRepositoryCredentials', { url }).then(() => reload('repocreds.ListRepositoryCredentials'));
  return (
    <span className="row end">
      {useCan('repositories', 'update', url) && <Edit stored={template} what={`the credentials for ${url}`} />}
      {useCan('repositories', 'delete', url) && (
        <Remove isCompact what={`the credentials for ${url}`} run={run}>
          Repositories that borrow them can no longer be read.
        </Remove>
      )}
    </span>
  );
}

export function Repositories() {
  const paging = usePaging();
  const repositories = useCall('repository.ListRepositories', paging.request, {
    ...POLLED,
    // The server answers before a slow host does.
    refetchInterval: ({ state }) =>
      state.data?.items?.some(({ connectionState }) => connectionState?.status === 'Unknown')
        ? 3000
        : POLLED.refetchInterval,
  });
  const templates = useCall('repocreds.ListRepositoryCredentials', {}).data?.items;
  return (
    <>
      <PageHead title="Repositories">
        {useCanSomewhere('repositories', 'create') && (
          <Opener tone="primary" icon={Plus} dialog={(close) => <ConnectDialog onClose={close} />}>
            Connect a repository
          </Opener>
        )}
      </PageHead>
      <Loaded query={repositories}>
        {(list) => (
          <PagedTable
            label="Repositories"
            paging={paging}
            list={list}
            keyOf={({ repo, project }) => scopedName(project, repo)}
            empty={[
              GitBranch,
              'No repositories are connected',
              'A public repository works without being connected. Connect a private one to give Windlass its credentials.',
            ]}
            columns={[
              [
                'Repository',
                ({ repo, name }) => (
                  <>
                    <Link className="text" href={`/applications?${new URLSearchParams({ repo })}`}>
                      {repo}
                    </Link>
                    <small className="text block">{name}</small>
                  </>
                ),
              ],
              ['Type', ({ type }) => type || 'git'],
              ['Project', ({ project }) => project || 'Any'],
              ['Connection', ({ connectionState }) => <Connection state={connectionState} />],
              ['Actions', (repository) => <RepositoryActions repository={repository} />],
            ]}
          />
        )}
      </Loaded>
      {templates && templates.length > 0 && (
        <>
          <h2>Credential templates</h2>
          <Table
            label="Credential templates"
            rows={templates}
            keyOf={({ url }) => url}
            columns={[
              ['For addresses that begin with', ({ url }) => <span className="text">{url}</span>],
              ['User', ({ username }) => username],
              ['Actions', (template) => <TemplateActions template={template} />],
            ]}
          />
        </>
      )}
    </>
  );
}
