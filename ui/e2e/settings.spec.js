import { Case, CONTROL_PLANE, get, kubectl, note, unique } from './support/cluster.js';
import { addAccount, button, checkPage, dialog, expect, field, link, logIn, test } from './support/test.js';

async function createToken(page, within, name) {
  await button(within, 'New token').click();
  await field(page, 'Token name').fill(name);
  await button(dialog(page), 'Create').click();
  return page.locator('.secret code').textContent();
}

test('a project is created, edited, given a token and deleted', async ({ page }) => {
  const name = unique('team');
  await page.goto('settings');
  await link(page, 'New project').click();
  await field(page, 'Project name').fill(name);
  await field(page, 'Repositories').fill('https://git.example.com/team/*');
  await button(page, 'Add destination').click();
  await field(page, 'Namespace').fill('team-*');
  await checkPage(page, 'project-editor');
  await button(page, 'Create').click();

  await link(page, 'Edit').click();
  await page.locator('summary', { hasText: 'Roles' }).click();
  await button(page, 'Add role').click();
  await field(page, 'Role name').fill('ci');
  await field(page, 'Policies').fill(`p, proj:${name}:ci, applications, sync, ${name}/*, allow`);
  await button(page, 'Save').click();
  await createToken(page, page, 'pipeline');
  await button(page, 'Done').click();
  await expect(page.getByRole('table', { name: 'Tokens of ci' })).toContainText('pipeline');
  await checkPage(page, 'project');
  expect(get('appproject', CONTROL_PLANE, name).spec).toMatchObject({
    destinations: [{ namespace: 'team-*' }],
    roles: [{ name: 'ci' }],
  });

  await button(page, 'Delete').click();
  await field(page, `Type ${name} to confirm`).fill(name);
  await button(dialog(page), 'Delete').click();
  await expect(link(page, 'default')).toBeVisible();
  await expect(link(page, name)).toBeHidden();
  await checkPage(page, 'projects');
});

test('a repository is tried, connected and disconnected', async ({ page, tolerated }) => {
  const app = new Case('repository');
  app.commit({ 'kustomization.yaml': 'resources: []' });
  await page.goto('settings/repos');
  await button(page, 'Connect a repository').click();
  tolerated.push(/status of [45]00/);
  await field(page, 'Repository URL').fill(`${app.repoURL}-missing`);
  await button(page, 'Connect').click();
  await expect(dialog(page).getByRole('alert')).toBeVisible();
  await checkPage(page, 'repository-connect');

  await field(page, 'Repository URL').fill(app.repoURL);
  await button(page, 'Connect').click();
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

test('a credential template is saved and deleted', async ({ page }) => {
  const url = `${process.env.E2E_GIT_URL}/${unique('team')}`;
  await page.goto('settings/repos');
  await button(page, 'Connect a repository').click();
  await field(page, 'Repository URL').fill(url);
  await field(page, 'Credentials').selectOption('password');
  await field(page, 'Username').fill('deployer');
  await field(page, 'Password or token').fill('a secret');
  await field(page, 'Save as a credential template').check();
  await button(page, 'Save').click();
  await expect(page.getByRole('row', { name: url })).toContainText('deployer');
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

test('a cluster is added with a token, and removed', async ({ page }) => {
  const name = unique('east');
  kubectl(['create', 'serviceaccount', name, '-n', CONTROL_PLANE]);
  kubectl(['create', 'clusterrolebinding', name, '--clusterrole=view', `--serviceaccount=${CONTROL_PLANE}:${name}`]);
  const { cluster } = JSON.parse(kubectl(['config', 'view', '--flatten', '--minify', '-o', 'json'])).clusters[0];
  await page.goto('settings/clusters');
  await button(page, 'Add a cluster').click();
  await field(page, 'Name').fill(name);
  await field(page, 'API server URL').fill(cluster.server);
  await field(page, 'Bearer token').fill(kubectl(['create', 'token', name, '-n', CONTROL_PLANE]));
  await field(page, 'Certificate authority').fill(atob(cluster['certificate-authority-data']));
  await checkPage(page, 'cluster-add');
  await button(page, 'Add').click();

  await button(page, `Read ${name} anew`).click();
  await expect(page.getByText(`${name} is being read anew.`)).toBeVisible();
  await button(page, `Remove the cluster ${name}`).click();
  await field(page, `Type ${name} to confirm`).fill(name);
  await button(dialog(page), 'Remove').click();
  await expect(page.getByRole('row', { name })).toBeHidden();
});

test('an ApplicationSet is previewed before it is saved, and an edit names what it would drop', async ({ page }) => {
  const app = new Case('set');
  app.commit([note('motto', 'one')]);
  const manifest = (...stages) => {
    const template = { metadata: { name: `${app.name}-{{stage}}` }, spec: app.manifest().spec };
    return JSON.stringify({
      metadata: { name: app.name, namespace: CONTROL_PLANE },
      spec: { generators: [{ list: { elements: stages.map((stage) => ({ stage })) } }], template },
    });
  };
  await page.goto('settings/applicationsets');
  await button(page, 'New ApplicationSet').click();
  await field(page, 'YAML').fill(manifest('test', 'live'));
  await expect(button(page, 'Create')).toBeDisabled();
  await button(page, 'Preview').click();
  await expect(dialog(page)).toContainText('It generates 2 Applications');
  await button(page, 'Create').click();
  await expect(page.getByRole('row', { name: app.name })).toContainText('Ready');
  await checkPage(page, 'applicationsets');

  await link(page, app.name).click();
  await expect(link(page, `${app.name}-live`)).toBeVisible();
  await checkPage(page, 'applicationset');
  await button(page, 'Edit').click();
  await field(page, 'YAML').fill(manifest('test'));
  await button(page, 'Preview').click();
  await expect(dialog(page)).toContainText(`1 Application would no longer be generated${app.name}-live`);
  await checkPage(page, 'applicationset-edit');
  await button(page, 'Save').click();
  await expect(link(page, `${app.name}-live`)).toBeHidden();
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

  await link(page, 'Applications').click();
  await expect(page.getByText('No Applications yet')).toBeVisible();
  await checkPage(page, 'applications-empty');
  await page.goBack();

  tolerated.push(/status of 401/);
  await button(page, 'Change password').click();
  await field(page, 'Your present password').fill(account.password);
  for (const label of ['New password', 'New password again']) await field(page, label).fill('another password');
  await button(page, 'Change').click();
  await expect(field(page, 'Username')).toBeVisible();
  await logIn(page, { ...account, password: 'another password' });
});
