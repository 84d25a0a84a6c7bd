import { useMutation } from '@tanstack/react-query';
import { Pencil, PlugZap, Plus, RotateCw, Server } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { Cluster } from '../../api/generated';
import { useCan, useCanSomewhere } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { chips, pairs } from '../../components/Data';
import { PageHead } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { toast, toastError } from '../../components/Toasts';
import { IN_CLUSTER } from '../../domain/application';
import { formatCount } from '../../domain/words';
import { ClusterDialog } from './ClusterDialog';
import { Connection, PagedTable, POLLED, Remove, scopedName, usePaging } from './shared';

function ClusterActions({ cluster, onTested }: { cluster: Cluster; onTested: (found: Cluster) => void }) {
  const { server, name, project } = cluster;
  const [id, object] = [{ type: 'url', value: server }, scopedName(project, server)];
  const [canUpdate, canDelete] = [useCan('clusters', 'update', object), useCan('clusters', 'delete', object)];
  const reread = useMutation({
    mutationFn: () => call('cluster.InvalidateCache', { id }),
    onSuccess: () => toast(`${name} is being read anew.`),
    onError: toastError,
  });
  const test = useMutation({
    mutationFn: () => call('cluster.Get', { id, forceRefresh: true }),
    onSuccess(found) {
      onTested(found);
      void reload('cluster.List');
    },
    onError: toastError,
  });
  return (
    <span className="row end">
      <Button
        tone="quiet"
        icon={PlugZap}
        label={`Test the connection to ${name}`}
        isBusy={test.isPending}
        onClick={() => test.mutate()}
      />
      {canUpdate && (
        <Opener
          tone="quiet"
          icon={Pencil}
          label={`Edit the cluster ${name}`}
          dialog={(close) => <ClusterDialog cluster={cluster} onClose={close} />}
        />
      )}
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
  // The server knows the state only of a cluster that is in use. For another, the last test is all there is.
  const [tested, setTested] = useState<Record<string, Cluster>>({});
  const stateOf = (cluster: Cluster) =>
    cluster.connectionState?.status === 'Unknown' ? (tested[cluster.server] ?? cluster) : cluster;
  const onTested = (found: Cluster) => setTested((others) => ({ ...others, [found.server]: found }));
  return (
    <>
      <PageHead title="Clusters">
        {useCanSomewhere('clusters', 'create') && (
          <Opener tone="primary" icon={Plus} dialog={(close) => <ClusterDialog onClose={close} />}>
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
              ['Connection', (cluster) => <Connection state={stateOf(cluster).connectionState} />],
              ['Version', (cluster) => stateOf(cluster).serverVersion],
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
              ['Actions', (cluster) => <ClusterActions cluster={cluster} onTested={onTested} />],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
