import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { apply, Case, CONTROL_PLANE, get, IN_CLUSTER, kubectl, note, patch, unique } from './support/cluster.js';
import { addAccount, button, checkPage, dialog, expect, field, link, logIn, test } from './support/test.js';

const GPG_KEY = readFileSync(new URL('../../crates/windlass-server/testdata/release.asc', import.meta.url), 'utf8');

function controlPlane() {
  const { cluster } = JSON.parse(kubectl(['config', 'view', '--flatten', '--minify', '-o', 'json'])).clusters[0];
  return { server: cluster.server, authority: atob(cluster['certificate-authority-data']) };
}

/** The values of the Secret in which this key holds this text. */
function storedSecret(key, text) {
  const { items } = JSON.parse(kubectl(['get', 'secrets', '-n', CONTROL_PLANE, '-o', 'json']));
  const { data } = items.find(({ data }) => data?.[key] === btoa(text));
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
}

async function createToken(page, within, name) {
  await button(within, 'New token').click();
  await field(page, 'Token name').fill(name);
  await button(dialog(page), 'Create').click();
  return page.locator('.secret code').textContent();
}

test('a project is created, edited, given a token and deleted', async ({ page, tolerated }) => {
  tolerated.push(/status of 40[04]/);
  const name = unique('team');
  await page.goto('settings');
  await link(page, 'New project').click();
  await field(page, 'Project name').fill(name);
  await field(page, 'Repositories').fill('https://git.example.com/team/*');
  await button(page, 'Add destination').click();
  await field(page, 'Cluster URL').fill(IN_CLUSTER);
  await field(page, 'Cluster by').selectOption('Name');
  await field(page, 'Cluster name').fill('east');
  await field(page, 'Namespace').fill('Team A');
  await button(page, 'Create').click();
  await expect(page.getByRole('alert')).toContainText('the namespace "Team A" of destinations is invalid');
  await field(page, 'Namespace').fill('team-*');
  await checkPage(page, 'project-editor');
  await button(page, 'Create').click();

  await link(page, 'Edit').click();
  await page.locator('summary', { hasText: 'Roles' }).click();
  await button(page, 'Add role').click();
  await field(page, 'Role name').fill('ci');
  await field(page, 'Policies').fill(`p, proj:${name}:ci, applications, sync, ${name}/*, allow`);
  const { destinations } = get('appproject', CONTROL_PLANE, name).spec;
  expect(destinations).toEqual([{ name: 'east', namespace: 'team-*' }]);
  patch('appproject', CONTROL_PLANE, name, { spec: { destinations: [{ ...destinations[0], server: IN_CLUSTER }] } });
  await button(page, 'Save').click();
  await expect(page.getByText('east or in-cluster / team-*')).toBeVisible();

  const items = [
    { id: 'one', iat: 1000 },
    { id: 'twin', iat: 1000 },
    { id: 'old', iat: 900, exp: 950 },
  ];
  patch('appproject', CONTROL_PLANE, name, { status: { jwtTokensByRole: { ci: { items } } } });
  await createToken(page, page, 'pipeline');
  await button(page, 'Done').click();
  const live = page.getByRole('table', { name: 'Tokens of ci', exact: true }).locator('code');
  await expect(live).toHaveText(['pipeline', 'one', 'twin']);
  await expect(page.getByRole('table', { name: 'Invalid tokens of ci' })).toContainText('it has expired');
  await button(page, 'Revoke the token one').click();
  await button(dialog(page), 'Revoke').click();
  await expect(live).toHaveText(['pipeline', 'twin']);
  expect((await page.request.delete(`api/v1/projects/${name}/roles/ci/token/1000?id=one`)).status()).toBe(404);
  await checkPage(page, 'project');

  await button(page, 'Delete').click();
  await field(page, `Type ${name} to confirm`).fill(name);
  await button(dialog(page), 'Delete').click();
  await expect(link(page, 'default')).toBeVisible();
  await expect(link(page, name)).toBeHidden();
  await checkPage(page, 'projects');
});

test('a repository is tried, connected, edited and disconnected, beside one that hangs', async ({
  page,
  tolerated,
}) => {
  const app = new Case('repository');
  app.commit({ 'kustomization.yaml': 'resources: []' });
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.unref().on('error', () => socket.destroy())));
  await once(silent.listen(0, '127.0.0.1').unref(), 'listening');
  const hanging = `http://127.0.0.1:${silent.address().port}/hanging`;
  const labels = { 'argocd.argoproj.io/secret-type': 'repository' };
  apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: app.name, namespace: CONTROL_PLANE, labels },
    stringData: { url: hanging },
  });
  await page.goto('settings/repos');
  await expect(page.getByRole('row', { name: hanging })).toContainText('has not answered yet');
  kubectl(['delete', 'secret', app.name, '-n', CONTROL_PLANE]);
  silent.close();
  sockets.forEach((socket) => socket.destroy());

  await button(page, 'Connect a repository').click();
  tolerated.push(/status of (400|404|500)/);
  await field(page, 'Repository URL').fill(`${app.repoURL}-missing`);
  await button(page, 'Connect').click();
  await expect(dialog(page).getByRole('alert')).toBeVisible();
  await checkPage(page, 'repository-connect');

  await field(page, 'Repository URL').fill(app.repoURL);
  await field(page, 'Only for the project').fill('no-such-project');
  await button(page, 'Connect').click();
  await expect(dialog(page).getByRole('alert')).toHaveText('There is no project named no-such-project.');
  await field(page, 'Only for the project').fill('');
  await field(page, 'Credentials').selectOption('password');
  await field(page, 'Username').fill('deployer');
  await field(page, 'Password or token').fill('first');
  await button(page, 'Connect').click();

  await button(page, `Edit ${app.repoURL}`).click();
  await field(page, 'Do not verify the server').check();
  await button(page, 'Save').click();
  await expect(dialog(page).getByRole('alert')).toContainText('give its password again');
  await field(page, 'Do not verify the server').uncheck();
  await field(page, 'Credentials').selectOption('password');
  await field(page, 'Password or token').fill('second');
  await checkPage(page, 'repository-edit');
  await button(page, 'Save').click();
  await button(page, `Edit ${app.repoURL}`).click();
  await field(page, 'Name').fill('shop');
  await button(page, 'Save').click();
  await expect(page.getByRole('row', { name: app.repoURL })).toContainText('shop');
  expect(storedSecret('url', app.repoURL)).toMatchObject({ username: 'deployer', password: 'second' });
  await button(page, `Test the connection to ${app.repoURL}`).click();
  await expect(page.getByRole('row', { name: app.repoURL })).toContainText('Connected');
  await checkPage(page, 'repositories');

  await page.goto('new');
  await field(page, 'Repository URL').fill(app.repoURL);
  const suggested = (label) =>
    field(page, label).evaluate(({ list }) => [...(list?.options ?? [])].map(({ value }) => value));
  await expect.poll(() => suggested('Revision')).toEqual(['HEAD', 'main']);
  await expect.poll(() => suggested('Path')).toEqual(['deploy']);

  await page.goto('settings/repos');
  await button(page, `Disconnect ${app.repoURL}`).click();
  await button(dialog(page), 'Disconnect').click();
  await expect(link(page, app.repoURL)).toBeHidden();
});

test('a credential template is saved, given a new password and deleted', async ({ page, tolerated }) => {
  tolerated.push(/status of 400/);
  const url = `${process.env.E2E_GIT_URL}/${unique('team')}`;
  await page.goto('settings/repos');
  for (const password of ['first', 'second']) {
    await button(page, 'Connect a repository').click();
    await field(page, 'Repository URL').fill(url);
    await field(page, 'Credentials').selectOption('password');
    await field(page, 'Username').fill('deployer');
    await field(page, 'Password or token').fill(password);
    await field(page, 'Save as a credential template').check();
    await button(page, 'Save').click();
  }
  await expect(dialog(page).getByRole('alert')).toHaveText(`${url} exists already, and differs; edit that one instead`);
  await button(page, 'Cancel').click();
  await button(page, `Edit the credentials for ${url}`).click();
  await field(page, 'Credentials').selectOption('password');
  await field(page, 'Password or token').fill('second');
  await button(page, 'Save').click();
  await expect(dialog(page)).toBeHidden();
  expect(storedSecret('url', url)).toMatchObject({ username: 'deployer', password: 'second' });
  await button(page, `Delete the credentials for ${url}`).click();
  await button(dialog(page), 'Delete').click();
  await expect(page.getByRole('row', { name: url })).toBeHidden();
});

test('the clusters show their state, and lead to their Applications', async ({ page }) => {
  const app = new Case('cluster');
  app.commit([note('motto', 'one')]);
  await app.create();
  await page.goto('settings/clusters');
  const row = page.getByRole('row', { name: 'in-cluster' });
  await expect(row).toContainText('Connected');
  await checkPage(page, 'clusters');

  await row.getByRole('link').click();
  await field(page, 'Search by name').fill(app.name);
  await expect(link(page, app.name)).toBeVisible();
});

test('a cluster is added with a token, tested, given another, and removed', async ({ page, tolerated }) => {
  tolerated.push(/status of 400/);
  const name = unique('east');
  kubectl(['create', 'serviceaccount', name, '-n', CONTROL_PLANE]);
  kubectl(['create', 'clusterrolebinding', name, '--clusterrole=view', `--serviceaccount=${CONTROL_PLANE}:${name}`]);
  const { server, authority } = controlPlane();
  await page.goto('settings/clusters');
  await button(page, 'Add a cluster').click();
  await field(page, 'Name').fill(name);
  await field(page, 'API server URL').fill(server);
  await field(page, 'Bearer token').fill(kubectl(['create', 'token', name, '-n', CONTROL_PLANE]));
  await field(page, 'Certificate authority').fill(authority);
  await button(page, 'Add').click();

  await expect(page.getByRole('row', { name })).toContainText('no Application uses this cluster');
  await button(page, `Test the connection to ${name}`).click();
  await expect(page.getByRole('row', { name })).toContainText('Connected');
  await button(page, `Edit the cluster ${name}`).click();
  await field(page, 'Only these namespaces').fill('Shop');
  await button(page, 'Save').click();
  await expect(dialog(page).getByRole('alert')).toContainText('"Shop" cannot be a namespace');
  await field(page, 'Only these namespaces').fill('shop');
  const bearerToken = kubectl(['create', 'token', name, '-n', CONTROL_PLANE, '--duration=2h']).trim();
  await field(page, 'Bearer token').fill(bearerToken);
  await checkPage(page, 'cluster-edit');
  await button(page, 'Save').click();
  await expect(page.getByRole('row', { name })).toContainText('shop');
  expect(JSON.parse(storedSecret('name', name).config)).toMatchObject({
    bearerToken,
    tlsClientConfig: { caData: btoa(authority.trim()) },
  });

  await button(page, `Read ${name} anew`).click();
  await expect(page.getByText(`${name} is being read anew.`)).toBeVisible();
  await button(page, `Remove the cluster ${name}`).click();
  await field(page, `Type ${name} to confirm`).fill(name);
  await button(dialog(page), 'Remove').click();
  await expect(page.getByRole('row', { name })).toBeHidden();
});

test('certificates, host keys and signing keys are added and removed', async ({ page, tolerated }) => {
  tolerated.push(/status of 400/);
  const host = `${unique('git')}.example.com`;
  const keyOf = (filler) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAcH${filler.repeat(10)}`;
  async function remove(what) {
    await button(page, `Remove the ${what}`).click();
    await button(dialog(page), 'Remove').click();
    await expect(button(page, `Remove the ${what}`)).toBeHidden();
  }
  await page.goto('settings/certs');
  await button(page, 'Add a certificate').click();
  await field(page, 'Host').fill(host);
  await field(page, 'Certificates').fill(controlPlane().authority);
  await button(page, 'Add').click();
  await button(page, 'Add host keys').click();
  await field(page, 'Known hosts').fill(`# a comment\n${host} ${keyOf('BwcH')}\n*${host} ${keyOf('BwcH')}\n`);
  await button(page, 'Add').click();
  await expect(dialog(page)).toBeHidden();
  await checkPage(page, 'certificates');
  await button(page, 'Add host keys').click();
  await field(page, 'Known hosts').fill(`${host} ${keyOf('CAgI')}`);
  await button(page, 'Add').click();
  await expect(dialog(page).getByRole('alert')).toHaveText(`${host} has another entry already; remove or replace it`);
  await page.getByLabel('Replace').check();
  await button(page, 'Add').click();
  // A name with a wildcard is removed alone.
  await remove(`ssh-ed25519 key of *${host}`);
  expect(get('configmap', CONTROL_PLANE, 'argocd-ssh-known-hosts-cm').data.ssh_known_hosts).toContain(keyOf('CAgI'));
  await remove(`certificates of ${host}`);

  await link(page, 'Signing keys').click();
  await button(page, 'Add a key').click();
  await field(page, 'Public key').fill(GPG_KEY);
  await button(page, 'Add').click();
  await expect(page.getByRole('table')).toContainText('release@example.com');
  await checkPage(page, 'signing-keys');
  await remove('key 58893E2674A0F551');
});

test('an Application and a project are subscribed to notifications', async ({ page }) => {
  const app = new Case('subscribed');
  const key = 'notifications.argoproj.io/subscribe.on-never.pager';
  app.commit([note('motto', 'one')]);
  const data = {
    'service.webhook.pager': `url: ${process.env.E2E_GIT_URL}/none`,
    'trigger.on-never': JSON.stringify([{ when: 'false', send: ['plain'] }]),
    'template.plain': 'message: hello',
  };
  const metadata = (name) => ({ name, namespace: CONTROL_PLANE, labels: { 'app.kubernetes.io/part-of': 'argocd' } });
  const config = { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('argocd-notifications-cm'), data };
  kubectl(['apply', '--server-side', '-f', '-'], JSON.stringify(config));
  apply({ apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata: metadata(app.name), spec: {} });
  await app.create();
  await expect.poll(async () => (await page.request.get('api/v1/notifications/services')).text()).toContain('pager');
  for (const [kind, path] of [
    ['application', `${app.path}?tab=details`],
    ['appproject', `settings/projects/${app.name}`],
  ]) {
    await page.goto(path);
    await button(page, 'Subscribe').click();
    await field(page, 'Trigger').selectOption('on-never');
    await field(page, 'Service').selectOption('pager');
    await field(page, 'Recipient').fill('day; night');
    patch(kind, CONTROL_PLANE, app.name, { metadata: { annotations: { [key]: 'theirs' } } });
    if (kind === 'application') await checkPage(page, 'subscribe');
    await button(dialog(page), 'Subscribe').click();
    await button(page, 'Unsubscribe day from on-never').click();
    await button(dialog(page), 'Unsubscribe').click();
    await expect(page.getByRole('table', { name: 'Subscriptions' }).getByRole('row')).toHaveCount(3);
    expect(get(kind, CONTROL_PLANE, app.name).metadata.annotations[key]).toBe('theirs;night');
  }
});

test('a user makes and revokes a token of their own, and changes their password', async ({
  page,
  request,
  tolerated,
}) => {
  const account = await addAccount(page, 'robot', []);
  await logIn(page, account);
  await page.goto('settings');
  const token = await createToken(page, page, 'laptop');
  await checkPage(page, 'token');
  await button(page, 'Done').click();
  await checkPage(page, 'accounts');
  const status = async () =>
    (await request.get('api/v1/account', { headers: { Authorization: `Bearer ${token}` } })).status();
  expect(await status()).toBe(200);
  await button(page, 'Revoke the token laptop').click();
  await button(dialog(page), 'Revoke').click();
  await expect.poll(status).toBe(401);

  // A new password ends the tokens of earlier seconds.
  const tokens = JSON.stringify([{ id: 'desktop', iat: 1000 }]);
  patch('secret', CONTROL_PLANE, 'argocd-secret', { stringData: { [`accounts.${account.username}.tokens`]: tokens } });
  await expect.poll(async () => (await page.request.get('api/v1/account')).text()).toContain('desktop');
  await page.reload();
  await expect(page.getByRole('table', { name: /^Invalid tokens/ })).toContainText('password was changed');
  await expect(page.getByRole('table')).toHaveCount(1);

  await link(page, 'Applications').click();
  await expect(page.getByText('No Applications yet')).toBeVisible();
  await checkPage(page, 'applications-empty');
  await page.goBack();

  tolerated.push(/status of 40[01]/);
  await button(page, 'Change password').click();
  await field(page, 'Your present password').fill(account.password);
  for (const label of ['New password', 'New password again']) await field(page, label).fill('another password');
  await button(page, 'Change').click();
  await expect(field(page, 'Username')).toBeVisible();
  await logIn(page, { ...account, password: 'another password' });

  const guess = () => request.post('api/v1/session', { data: { ...account, password: 'a guess' } });
  await Promise.all(Array.from({ length: 5 }, guess));
  await page.goto('settings/accounts');
  await button(page, 'Change password').click();
  for (const label of ['Your present password', 'New password', 'New password again'])
    await field(page, label).fill('another password');
  await button(page, 'Change').click();
  await expect(dialog(page).getByRole('alert')).toContainText('your account is locked');
});
