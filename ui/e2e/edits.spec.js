import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Case, CONTROL_PLANE, deployment, kubectl, note, patch } from './support/cluster.js';
import { ADMIN, button, checkPage, dialog, expect, field, link, logIn, node, openTab, test } from './support/test.js';

const LARGE = '1234567890123456789';

async function replaceIn(editor, from, to) {
  const text = await editor.inputValue();
  expect(text).toMatch(from);
  await editor.fill(text.replace(from, to));
}

test('the Application editor stores what kubectl would, names what is wrong, and loses no input', async ({
  page,
  tolerated,
}) => {
  const app = new Case('typed');
  app.commit({ 'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0' });
  await app.create();
  const values = `{"spec": {"source": {"helm": {"valuesObject": {"id": ${LARGE}, "country": "no"}}}}}`;
  const application = ['application', app.name, '-n', CONTROL_PLANE];
  kubectl(['patch', ...application, '--type=merge', '-p', values]);
  await page.goto(app.path);
  await link(page, 'Edit').click();
  const [yaml, alert] = [field(page, 'YAML'), page.getByRole('alert')];
  await expect(yaml).toHaveValue(new RegExp(`country: "no"\n *id: ${LARGE}`));
  await expect(page.getByText('The chart has no values.')).toBeVisible();

  await button(page, 'Kustomize').click();
  await expect(page.getByText('This source has Helm settings')).toBeVisible();
  await checkPage(page, 'edit-other-tool');
  await button(page, 'Helm').click();
  for (const origin of ['chart', 'path']) await page.getByRole('combobox', { name: 'Read' }).selectOption(origin);
  await expect(field(page, 'Path')).toHaveValue('deploy');
  await expect(button(page, 'Save')).toBeDisabled();

  tolerated.push(/status of 40[019]/);
  const lineOf = async (text) => (await yaml.inputValue()).split('\n').findIndex((line) => line.includes(text)) + 1;
  await replaceIn(yaml, 'targetRevision: main', 'targetRevision: 1.10');
  await button(page, 'Save').click();
  await expect(alert).toContainText(new RegExp(`Line ${await lineOf('1.10')}: .*spec.source.targetRevision`));
  await field(page, 'Revision').fill('main');
  await field(page, 'Namespace').fill('My Shop');
  await button(page, 'Save').click();
  await expect(alert).toContainText(new RegExp(`Line ${await lineOf('My Shop')}: .*cannot name a namespace`));
  await field(page, 'Namespace').fill(app.name);
  await replaceIn(yaml, /( *)country/, '$1debug: no\n$1mode: 0644\n$1country');
  await replaceIn(yaml, 'metadata:', 'metadata:\n  labels: {team: shop}\n  lables: {tier: live}');
  await replaceIn(yaml, /$/, '---\n');
  const typed = await yaml.inputValue();

  await link(page, 'Settings').click();
  await checkPage(page, 'edit-discard');
  await button(page, 'Keep editing').click();
  await page.evaluate(() => history.back());
  await button(page, 'Keep editing').click();
  await expect(page).toHaveURL(/\/edit$/);
  expect(await page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })))).toBe(true);
  await page.request.delete('api/v1/session');
  await expect(dialog(page)).toContainText('Your session has ended');
  await checkPage(page, 'edit-session-ended');
  await logIn(page, ADMIN);
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await expect(yaml).toHaveValue(typed);

  await button(page, 'Save').click();
  await expect(page.getByText(/saved without.*: metadata.lables.tier$/)).toBeVisible();
  expect(app.stored().metadata.labels).toEqual({ team: 'shop' });
  expect(kubectl(['get', ...application, '-o', 'jsonpath={.spec.source.helm.valuesObject}'])).toBe(
    `{"country":"no","debug":false,"id":${LARGE},"mode":420}`,
  );

  await link(page, 'Applications').first().click();
  await link(page, 'New Application').click();
  await yaml.fill(JSON.stringify(app.manifest()));
  await button(page, 'Create').click();
  await expect(alert).toContainText('exists already. Choose another name');
  await page.evaluate(() => history.back());
  await button(page, 'Discard').click();
  await expect(page).toHaveURL(/\/applications$/);
});

test("the live editor stores no mask, undoes nobody's change, and writes as the user", async ({ page, tolerated }) => {
  const app = new Case('live');
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, data: { password: btoa('hush') } };
  app.commit([deployment('web'), secret]);
  await app.create();
  await app.sync();
  await page.goto(`${app.path}?view=tree`);
  const [panel, editor] = [page.getByRole('dialog').first(), page.getByRole('textbox', { name: 'Live manifest' })];
  const edit = async (kind) => {
    await node(page, kind).click();
    await openTab(panel, 'Live');
    await button(panel, 'Edit').click();
  };

  tolerated.push(/status of 40[019]/);
  await edit('Secret');
  await replaceIn(editor, 'password:', 'token:');
  await button(page, 'Save').click();
  await expect(page.getByRole('alert')).toContainText(/Line 3: .*data.token: it holds the mask/);
  await checkPage(page, 'object-edit');
  for (let times = 0; times < 2; times++) {
    await page.keyboard.press('Escape');
    await expect(button(page, 'Keep editing')).toBeFocused();
    await page.keyboard.press('Escape');
    await expect(button(page, 'Keep editing')).toBeHidden();
  }
  await page.request.delete('api/v1/session');
  await button(page, 'Not now').click();
  await button(page, 'Save').click();
  await expect(dialog(page).getByRole('alert')).toContainText(/session/);
  await logIn(page, ADMIN);
  await expect(page.getByText('Your session has ended.')).toHaveCount(0);
  await replaceIn(editor, /token: .*/, `token: ${btoa('new')}`);
  await button(page, 'Save').click();
  await expect(editor).toBeHidden();
  expect(app.live('secret', 'login').data).toEqual({ token: btoa('new') });
  await button(panel, 'Close').click();

  await edit('Deployment');
  const containers = [{ name: 'web', image: 'registry.example.com/web:2.0' }];
  patch('deployment', app.name, 'web', { spec: { template: { spec: { containers } } } });
  await replaceIn(editor, 'IfNotPresent', 'Always');
  await button(page, 'Save').click();
  await expect(page.getByRole('alert')).toContainText('Someone else has changed spec.template.spec.containers');
  await replaceIn(editor, 'imagePullPolicy: Always', 'imagePullPolicy: IfNotPresent');
  await replaceIn(editor, 'replicas: 1', 'replicas: 2\n  pasued: true');
  await button(page, 'Save').click();
  await expect(page.getByText(/saved it without.*: spec.pasued$/)).toBeVisible();
  expect(app.live('deployment', 'web').spec).toMatchObject({ replicas: 2, template: { spec: { containers } } });
  await openTab(panel, 'Diff');
  await expect(panel).toContainText('spec.replicas was last changed by admin via Windlass');
});

test("the form offers a plugin's announced parameters", async ({ page }, testInfo) => {
  const [app, directory] = [new Case('plugin'), testInfo.outputPath()];
  const printed = JSON.stringify(note('made', '$PARAM_SIZE $PARAM_ZONES_1')).replaceAll('"', '\\"');
  const announced = [
    { name: 'size', title: 'Size', tooltip: 'How much it holds.', required: true, string: 'small' },
    { name: 'zones', collectionType: 'array', array: ['north'] },
    { name: 'tags', collectionType: 'map', map: { team: 'shop' } },
  ];
  const spec = { generate: { command: ['sh', '-c', `echo "${printed}"`] }, parameters: { static: announced } };
  mkdirSync(directory, { recursive: true });
  const config = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ConfigManagementPlugin',
    metadata: { name: app.name },
    spec,
  };
  writeFileSync(join(directory, 'plugin.yaml'), JSON.stringify(config));
  const sockets = process.env.E2E_PLUGIN_DIR;
  const plugin = spawn(
    process.env.E2E_WINDLASS,
    ['plugin-server', '--config-dir-path', directory, '--work-dir', directory],
    {
      env: { ...process.env, ARGOCD_PLUGINSOCKFILEPATH: sockets },
      stdio: 'ignore',
    },
  );
  try {
    app.commit([note('unused', '')]);
    await app.create({ automated: { prune: true } });
    await expect.poll(() => existsSync(join(sockets, `${app.name}.sock`))).toBe(true);
    await page.goto(`${app.path}/edit`);
    await button(page, 'Plugin').click();
    await field(page, 'Plugin name').fill(app.name);
    await button(page, 'Ask the plugin for its parameters').click();
    await expect(page.getByRole('list', { name: 'Announced parameters' })).toContainText(
      'How much it holds. · Default: small',
    );
    for (const { name } of announced) await button(page, `Set ${name}`).click();
    await field(page.getByRole('group', { name: 'parameter 1', exact: true }), 'Value').fill('large');
    await field(page, 'Items').fill('north\nsouth');
    await checkPage(page, 'edit-plugin');
    await button(page, 'Save').click();
    await expect.poll(() => app.live('configmap', 'made')?.data.value).toBe('large south');
    expect(app.stored().spec.source.plugin.parameters[2]).toEqual({ name: 'tags', map: { team: 'shop' } });
  } finally {
    plugin.kill();
  }
});
