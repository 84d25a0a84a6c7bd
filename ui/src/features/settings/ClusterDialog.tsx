import { useState } from 'react';
import { call } from '../../api/client';
import type { Cluster } from '../../api/generated';
import { reload } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { TextField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import { toast } from '../../components/Toasts';
import { IN_CLUSTER } from '../../domain/application';
import { changedFields, namesOf } from './repositoryForm';
import { base64, requireProject, useTexts } from './shared';

const textsOf = ({ name = '', project = '', namespaces }: Partial<Cluster> = {}) => ({
  name,
  project,
  namespaces: namespaces?.join(', ') ?? '',
});

/** Adds a cluster, or edits one. Stored credentials are never shown, and stay unless a token is typed. */
export function ClusterDialog({ cluster, onClose }: { cluster?: Cluster; onClose: () => void }) {
  const [before] = useState(() => textsOf(cluster));
  const [{ server, token, authority, ...texts }, bind] = useTexts({
    ...before,
    server: cluster?.server ?? '',
    token: '',
    authority: '',
  });
  const updatedFields = namesOf({
    ...changedFields(before, texts),
    'config.bearerToken': token.trim() || undefined,
    'config.tlsClientConfig.caData': authority.trim() || undefined,
  });
  async function run() {
    const given = {
      name: texts.name.trim(),
      server: server.trim(),
      project: texts.project.trim(),
      namespaces: texts.namespaces.split(/[\s,]+/).filter(Boolean),
      config: { bearerToken: token.trim(), tlsClientConfig: { insecure: false, caData: base64(authority.trim()) } },
    };
    if (given.project !== before.project) await requireProject(given.project);
    if (cluster) await call('cluster.Update', { id: { type: 'url', value: server }, cluster: given, updatedFields });
    else await call('cluster.Create', { cluster: given, upsert: false });
    await reload('cluster.List');
    if (cluster) toast(`The settings of ${given.name} are saved.`);
  }
  // The control plane's cluster is reached with Windlass's own account, and an agent's through its tunnel.
  const hasCredentials = !cluster || (/^https?:/.test(server) && server !== IN_CLUSTER);
  return (
    <ActionDialog
      title={cluster ? `Edit the cluster ${before.name}` : 'Add a cluster'}
      verb={cluster ? 'Save' : 'Add'}
      isBlocked={cluster && updatedFields.length === 0}
      run={run}
      onClose={onClose}
    >
      {hasCredentials && (
        <p className="muted">
          The credentials are tried before they are stored. <code>argocd cluster add CONTEXT</code> can make a service
          account for you.
        </p>
      )}
      <div className="columns">
        <TextField label="Name" required takesFocus {...bind('name')} />
        <TextField
          label="API server URL"
          required
          disabled={Boolean(cluster)}
          placeholder="https://east.example.com:6443"
          {...bind('server')}
        />
      </div>
      {cluster && texts.name.trim() !== before.name && (
        <Notice tone="warn">
          Applications that use the old name lose their cluster. An ApplicationSet that names its Applications after the
          cluster deletes them, and makes new ones.
        </Notice>
      )}
      {hasCredentials && (
        <>
          <TextField
            label="Bearer token"
            type="password"
            autoComplete="new-password"
            hint={cluster && 'Empty keeps the stored credentials. A token replaces them, of whatever kind they are.'}
            required={!cluster || Boolean(authority.trim())}
            {...bind('token')}
          />
          <TextField
            label="Certificate authority"
            rows={3}
            hint={
              cluster
                ? 'PEM. Empty keeps the stored one. A new one needs the token too.'
                : 'PEM. Without one, the system’s authorities count.'
            }
            {...bind('authority')}
          />
        </>
      )}
      <div className="columns">
        <TextField label="Only these namespaces" placeholder="shop, mail" {...bind('namespaces')} />
        <TextField label="Only for the project" {...bind('project')} />
      </div>
    </ActionDialog>
  );
}
