import { useState } from 'react';
import { call } from '../../api/client';
import { reload } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { CheckField, SelectField, TextField } from '../../components/Field';
import { useTexts } from './shared';

const TYPES = [
  ['git', 'Git'],
  ['helm', 'Helm charts'],
  ['oci', 'OCI registry'],
] as const;
const LOGINS = [
  ['none', 'None, or a template’s'],
  ['password', 'Username and password or token'],
  ['ssh', 'SSH key'],
  ['github', 'GitHub App'],
] as const;

export function ConnectDialog({ onClose }: { onClose: () => void }) {
  const [texts, bind] = useTexts({
    type: 'git',
    url: '',
    name: '',
    project: '',
    login: 'none',
    username: '',
    password: '',
    key: '',
    app: '',
    installation: '',
    enterprise: '',
  });
  const [[insecure, setInsecure], [isTemplate, setTemplate]] = [useState(false), useState(false)];
  const { type, name, project, login, username, password, key } = texts;
  async function run() {
    const url = texts.url.trim();
    const credentials = {
      password: { username, password },
      ssh: { sshPrivateKey: key },
      github: {
        githubAppPrivateKey: key,
        githubAppID: Number(texts.app),
        githubAppInstallationID: Number(texts.installation),
        githubAppEnterpriseBaseUrl: texts.enterprise,
      },
    }[login];
    // A chart repository without a scheme is in an OCI registry.
    const shared = { type, enableOCI: type === 'helm' && !url.includes('://'), ...credentials };
    if (isTemplate) await call('repocreds.CreateRepositoryCredentials', { creds: { url, ...shared } });
    else await call('repository.CreateRepository', { repo: { repo: url, name, project, insecure, ...shared } });
    await reload('repository.ListRepositories', 'repocreds.ListRepositoryCredentials');
  }
  return (
    <ActionDialog title="Connect a repository" verb={isTemplate ? 'Save' : 'Connect'} run={run} onClose={onClose}>
      <TextField
        label="Repository URL"
        required
        takesFocus
        placeholder="https://git.example.com/shop.git"
        {...bind('url')}
      />
      <div className="columns">
        <SelectField label="Type" options={TYPES} {...bind('type')} />
        <SelectField label="Credentials" options={LOGINS} {...bind('login')} />
      </div>
      {login === 'password' && (
        <div className="columns">
          <TextField label="Username" {...bind('username')} />
          <TextField
            label="Password or token"
            type="password"
            autoComplete="new-password"
            required
            {...bind('password')}
          />
        </div>
      )}
      {login === 'github' && (
        <div className="columns">
          <TextField label="App ID" type="number" required {...bind('app')} />
          <TextField label="Installation ID" type="number" {...bind('installation')} />
          <TextField label="Enterprise API URL" {...bind('enterprise')} />
        </div>
      )}
      {(login === 'ssh' || login === 'github') && <TextField label="Private key" rows={5} required {...bind('key')} />}
      <CheckField
        label="Save as a credential template"
        hint="For every repository whose address begins with this URL."
        value={isTemplate}
        onChange={setTemplate}
      />
      {!isTemplate && (
        <>
          <div className="columns">
            <TextField label="Name" required={type === 'helm'} {...bind('name')} />
            <TextField label="Only for the project" {...bind('project')} />
          </div>
          <CheckField
            label="Do not verify the server"
            hint="Anyone on the way could then read the credentials and change what is deployed."
            value={insecure}
            onChange={setInsecure}
          />
        </>
      )}
    </ActionDialog>
  );
}
