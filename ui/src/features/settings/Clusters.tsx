import { useMutation } from '@tanstack/react-query';
import { Plus, RotateCw, Server } from 'lucide-react';
import { call } from '../../api/client';
import type { Cluster } from '../../api/generated';
import { useCan, useCanSomewhere } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { chips, pairs } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { TextField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toast, toastError } from '../../components/Toasts';
import { IN_CLUSTER } from '../../domain/application';
import { formatCount } from '../../domain/words';
import { Link } from 'wouter';
import { Connection, PagedTable, POLLED, Remove, scopedName, usePaging, useTexts } from './shared';

const base64 = (text: string) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

function AddDialog({ onClose }: { onClose: () => void }) {
  const [{ name, server, token, authority, project, namespaces }, bind] = useTexts({
    name: '',
    server: '',
    token: '',
    authority: '',
    project: '',
    namespaces: '',
  });
  async function run() {
    const config = {
      bearerToken: token.trim(),
      tlsClientConfig: { insecure: false, caData: base64(authority.trim()) },
    };
    await call('cluster.Create', {
      cluster: { name, server: server.trim(), project, namespaces: namespaces.split(/[\s,]+/).filter(Boolean), config },
    });
    await reload('cluster.List');
  }
  return (
    <ActionDialog title="Add a cluster" verb="Add" run={run} onClose={onClose}>
      <p className="muted">
        The credentials are tried before they are stored. <code>argocd cluster add CONTEXT</code> can make a service
        account for you.
      </p>
      <div className="columns">
        <TextField label="Name" required takesFocus {...bind('name')} />
        <TextField label="API server URL" required placeholder="https://east.example.com:6443" {...bind('server')} />
      </div>
      <TextField label="Bearer token" type="password" autoComplete="new-password" required {...bind('token')} />
      <TextField
        label="Certificate authority"
        rows={4}
        hint="PEM. Without one, the system's authorities count."
        {...bind('authority')}
      />
      <div className="columns">
        <TextField label="Only these namespaces" placeholder="shop, mail" {...bind('namespaces')} />
        <TextField label="Only for the project" {...bind('project')} />
      </div>
    </ActionDialog>
  );
}

function ClusterActions({ cluster: { server, name, project } }: { cluster: Cluster }) {
  const [id, object] = [{ type: 'url', value: server }, scopedName(project, server)];
  const [canUpdate, canDelete] = [useCan('clusters', 'update', object), useCan('clusters', 'delete', object)];
  const reread = useMutation({
    mutationFn: () => call('cluster.InvalidateCache', { id }),
    onSuccess: () => toast(`${name} is being read anew.`),
    onError: toastError,
  });
  return (
    <span className="row end">
      {canUpdate && (
        <Button
          tone="quiet"
          icon={RotateCw}
          label={`Read ${name} anew`}
          isBusy={reread.isPending}
          onClick={() => reread.mutate()}
        />
      )}
      {canDelete && server !== IN_CLUSTER && (
        <Remove
          isCompact
          verb="Remove"
          what={`the cluster ${name}`}
          typedName={name || server}
          run={() => call('cluster.Delete', { id }).then(() => reload('cluster.List'))}
        >
          Windlass forgets its credentials, and stops syncing its Applications. Nothing in the cluster is deleted.
        </Remove>
      )}
    </span>
  );
}

export function Clusters() {
  const paging = usePaging();
  return (
    <>
      <PageHead title="Clusters">
        {useCanSomewhere('clusters', 'create') && (
          <Opener tone="primary" icon={Plus} dialog={(close) => <AddDialog onClose={close} />}>
            Add a cluster
          </Opener>
        )}
      </PageHead>
      <Loaded query={useCall('cluster.List', { ...paging.request, fields: '-items.info.apiVersions' }, POLLED)}>
        {(list) => (
          <PagedTable
            label="Clusters"
            paging={paging}
            list={list}
            keyOf={({ server, name }) => `${server} ${name}`}
            empty={[Server, 'No clusters', 'Add one for Applications to deploy to.']}
            columns={[
              [
                'Cluster',
                ({ name, server, labels }) => (
                  <>
                    <strong className="text">{name}</strong>
                    <small className="text block">{server}</small>
                    {chips(pairs(labels))}
                  </>
                ),
              ],
              [
                'Connection',
                ({ info, connectionState }) => <Connection state={info?.connectionState ?? connectionState} />,
              ],
              ['Version', ({ info, serverVersion }) => info?.serverVersion || serverVersion],
              [
                'Applications',
                ({ info, server, name }) => (
                  <Link
                    href={`/applications?${new URLSearchParams({ cluster: [server, name].filter(Boolean).join() })}`}
                  >
                    {formatCount(info?.applicationsCount ?? 0)}
                  </Link>
                ),
              ],
              ['Namespaces', ({ namespaces }) => chips(namespaces) ?? 'All'],
              ['Actions', (cluster) => <ClusterActions cluster={cluster} />],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
