import { useMutation } from '@tanstack/react-query';
import { GitBranch, Plus, RotateCw } from 'lucide-react';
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
import { ConnectDialog } from './ConnectDialog';
import { Connection, PagedTable, POLLED, Remove, scopedName, usePaging } from './shared';

function RepositoryActions({ repository: { repo, project } }: { repository: Repository }) {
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
        icon={RotateCw}
        label={`Test the connection to ${repo}`}
        isBusy={test.isPending}
        onClick={() => test.mutate()}
      />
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

function RemoveTemplate({ template: { url } }: { template: RepoCreds }) {
  const run = () =>
    call('repocreds.DeleteRepositoryCredentials', { url }).then(() => reload('repocreds.ListRepositoryCredentials'));
  return (
    useCan('repositories', 'delete', url) && (
      <Remove isCompact what={`the credentials for ${url}`} run={run}>
        Repositories that borrow them can no longer be read.
      </Remove>
    )
  );
}

export function Repositories() {
  const paging = usePaging();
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
      <Loaded query={useCall('repository.ListRepositories', paging.request, POLLED)}>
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
              ['Actions', (template) => <RemoveTemplate template={template} />],
            ]}
          />
        </>
      )}
    </>
  );
}
