import { useState } from 'react';
import { call } from '../../api/client';
import type { RepoCreds, Repository } from '../../api/generated';
import { reload } from '../../api/queries';
import { ActionDialog } from '../../components/Dialog';
import { CheckField, SelectField, TextField } from '../../components/Field';
import { toast } from '../../components/Toasts';
import { changedFields, loginFields, namesOf, type Login, type LoginTexts } from './repositoryForm';
import { requireProject, useTexts } from './shared';

const TYPES = [
  ['git', 'Git'],
  ['helm', 'Helm charts'],
  ['oci', 'OCI registry'],
] as const;
const LOGINS = [
  ['keep', 'Keep the stored ones'],
  ['none', 'None, or a template’s'],
  ['password', 'Username and password or token'],
  ['ssh', 'SSH key'],
  ['github', 'GitHub App'],
] as const satisfies [Login, string][];

const BLANK_LOGIN = { username: '', password: '', key: '', app: '', installation: '', enterprise: '' };

const listAgain = () => reload('repository.ListRepositories', 'repocreds.ListRepositoryCredentials');

type Bind = (key: keyof LoginTexts) => { value: string; onChange: (value: string) => void };

function LoginFields({ bind, isEdit }: { bind: Bind; isEdit?: boolean }) {
  const login = bind('login').value;
  return (
    <>
      {login === 'password' && (
        <div className="columns">
          <TextField label="Username" hint={isEdit && 'Empty keeps the stored one.'} {...bind('username')} />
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
    </>
  );
}

function Unverified(props: { value: boolean; onChange: (value: boolean) => void }) {
  return (
    <CheckField
      label="Do not verify the server"
      hint="Anyone on the way could then read the credentials and change what is deployed."
      {...props}
    />
  );
}

export function ConnectDialog({ onClose }: { onClose: () => void }) {
  const [texts, bind] = useTexts({ type: 'git', url: '', name: '', project: '', login: 'none', ...BLANK_LOGIN });
  const [[insecure, setInsecure], [isTemplate, setTemplate]] = [useState(false), useState(false)];
  const { type, name } = texts;
  async function run() {
    const [url, project] = [texts.url.trim(), texts.project.trim()];
    // A chart repository without a scheme is in an OCI registry.
    const shared = { type, enableOCI: type === 'helm' && !url.includes('://'), ...loginFields(texts) };
    if (isTemplate) await call('repocreds.CreateRepositoryCredentials', { creds: { ...shared, url }, upsert: false });
    else {
      await requireProject(project);
      const repo = { ...shared, repo: url, name, project, insecure };
      await call('repository.CreateRepository', { repo, upsert: false });
    }
    await listAgain();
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
        <SelectField label="Credentials" options={LOGINS.slice(1)} {...bind('login')} />
      </div>
      <LoginFields bind={bind} />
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
          <Unverified value={insecure} onChange={setInsecure} />
        </>
      )}
    </ActionDialog>
  );
}

/** The stored credentials are never shown. They stay unless new ones are typed. */
export function EditRepositoryDialog(props: { stored: Repository | RepoCreds; onClose: () => void }) {
  const [stored] = useState(props.stored);
  const [url, repository] = 'repo' in stored ? [stored.repo, stored] : [stored.url];
  const before = { name: repository?.name ?? '', proxy: stored.proxy ?? '', insecure: repository?.insecure ?? false };
  const [texts, bind] = useTexts({
    ...BLANK_LOGIN,
    login: 'keep',
    name: before.name,
    proxy: before.proxy,
    app: String(stored.githubAppID ?? ''),
    installation: String(stored.githubAppInstallationID ?? ''),
    enterprise: stored.githubAppEnterpriseBaseUrl ?? '',
  });
  const [insecure, setInsecure] = useState(before.insecure);
  const fields = {
    ...changedFields(before, { name: texts.name.trim(), proxy: texts.proxy.trim(), insecure }),
    // The older switch means the same, and is shown as this one.
    insecureIgnoreHostKey: before.insecure && !insecure ? false : undefined,
    ...loginFields(texts),
  };
  const updatedFields = namesOf(fields);
  async function run() {
    if (repository) {
      const repo = { ...fields, repo: url, project: repository.project };
      await call('repository.UpdateRepository', { repo, updatedFields });
    } else await call('repocreds.UpdateRepositoryCredentials', { creds: { ...fields, url }, updatedFields });
    await listAgain();
    toast(`The settings of ${url} are saved.`);
  }
  return (
    <ActionDialog
      title={repository ? `Edit ${url}` : `Edit the credentials for ${url}`}
      verb="Save"
      isBlocked={updatedFields.length === 0}
      run={run}
      onClose={props.onClose}
    >
      <p className="muted">
        {repository && 'The connection is tried before a change is stored. '}The address cannot be changed, so that the
        credentials go nowhere else.
      </p>
      <SelectField label="Credentials" options={LOGINS} {...bind('login')} />
      <LoginFields bind={bind} isEdit />
      <div className="columns">
        {repository && <TextField label="Name" required={stored.type === 'helm'} {...bind('name')} />}
        <TextField label="Proxy" hint="A change needs the credentials again." {...bind('proxy')} />
      </div>
      {repository && <Unverified value={insecure} onChange={setInsecure} />}
    </ActionDialog>
  );
}
