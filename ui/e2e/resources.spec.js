import { Case, deployment, note, patch } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, node, openTab, region, test } from './support/test.js';

test('an object has its manifests, Events, actions, an editor and delete', async ({ page, tolerated }) => {
  const app = new Case('object');
  app.commit([deployment('web'), note('motto', 'one')]);
  await app.create();
  await app.sync();
  await page.goto(`${app.path}?view=tree`);

  await node(page, 'Deployment', 'web').focus();
  await page.keyboard.press('Enter');
  const panel = page.getByRole('dialog').first();
  await expect(panel).toContainText('apps/v1');
  await checkPage(page, 'object-summary');
  await openTab(panel, 'Desired');
  await expect(field(panel, 'Desired manifest')).toContainText('image: registry.example.com/web:1.0');
  await openTab(panel, 'Events');
  await expect(panel).toContainText('ScalingReplicaSet');
  await checkPage(page, 'object-events');
  await openTab(panel, 'Live');
  await expect(field(panel, 'Live manifest')).toContainText('readyReplicas: 1');
  await checkPage(page, 'object-live');

  await button(panel, 'Scale').click();
  await field(page, 'Replicas').fill('2');
  await page.keyboard.press('Enter');
  await expect(field(panel, 'Live manifest')).toContainText('readyReplicas: 2');
  await page.keyboard.press('Escape');
  await expect(node(page, 'Deployment', 'web')).toBeFocused();

  await node(page, 'ConfigMap', 'motto').click();
  await openTab(panel, 'Live');
  await button(panel, 'Edit').click();
  const editor = dialog(page).getByRole('textbox');
  await editor.fill((await editor.inputValue()).replace('value: one', 'value: edited'));
  await button(dialog(page), 'Save').click();
  await expect.poll(() => app.live('configmap', 'motto').data.value).toBe('edited');

  // A read of the object may cross its deletion.
  tolerated.push(/status of 40[04].*\/resource/);
  await button(panel, 'Delete').click();
  await field(page, 'Type motto to confirm').fill('motto');
  await button(dialog(page), 'Delete').click();
  await expect(panel).toContainText('Missing');
  expect(app.live('configmap', 'motto')).toBeNull();
});

test('a failing Pod is the reason given, and its log streams', async ({ page }) => {
  const app = new Case('logs');
  app.commit([deployment('web', 'crashing')]);
  await app.create({ automated: {} });
  await page.goto(app.path);
  await expect(region(page, 'Why')).toContainText('CrashLoopBackOff');
  await checkPage(page, 'application-failing');
  await field(page, 'Needs attention').check();

  const pod = await node(page, 'Pod').locator('strong').textContent();
  const write = (text) =>
    patch('pod', app.name, pod, { metadata: { annotations: { 'testbed.windlass.example/log': text } } });
  write('starting\n');
  await node(page, 'Deployment', 'web').click();
  await openTab(dialog(page), 'Logs');
  await expect(page.getByRole('log')).toContainText(`${pod} starting`);
  write('starting\n\u001b[31mcannot reach <b>the database</b>\u001b[0m\n');
  await expect(page.getByRole('log')).toContainText(`${pod} cannot reach <b>the database</b>`);
  await checkPage(page, 'object-logs');
  await field(page, 'Filter, or !exclude').fill('!start');
  await expect(page.getByRole('log')).not.toContainText('starting');
});

test('a source that cannot be read is a condition, with Events', async ({ page }) => {
  const app = new Case('unreadable');
  app.commit([note('motto', 'one')]);
  await app.create();
  app.commit({ 'broken.yaml': 'kind: [' });
  await page.goto(app.path);
  await button(page, 'Refresh').click();
  await expect(region(page, 'Why')).toContainText('broken.yaml');
  await openTab(page, 'Conditions');
  await expect(page.getByRole('row', { name: 'ComparisonError' })).toContainText('broken.yaml');
  await checkPage(page, 'conditions');
  await openTab(page, 'Events');
  await expect(page.getByRole('table', { name: 'Events' })).toContainText('broken.yaml');
});

test("users' text stays text in any script, and only http(s) addresses become links", async ({ page }) => {
  const markup = '<b id="made">bold</b> &amp; مرحبا שלום 你好';
  const app = new Case('text');
  app.commit([note('motto', markup)], markup, 'Zoë 李');
  const info = [
    { name: markup, value: markup },
    { name: 'Script', value: 'javascript:void(0)' },
    { name: 'Data', value: 'data:text/plain,x' },
    { name: 'Dashboard', value: 'https://dashboards.example.com/shop' },
  ];
  await app.create({ info });
  await page.goto(`${app.path}?tab=diff`);
  await expect(region(page, 'Status')).toContainText(`${markup} · Zoë 李`);
  await expect(page.locator('ins', { hasText: 'value:' })).toContainText(markup);

  await openTab(page, 'Details');
  await expect(page.getByRole('definition').filter({ hasText: 'javascript:void(0)' })).toBeVisible();
  await expect(page.getByRole('term').filter({ hasText: markup })).toBeVisible();
  await expect(link(page, 'Dashboard')).toHaveAttribute('rel', 'noopener noreferrer');
  await expect(page.locator('#made, a[href^="javascript"], a[href^="data"]')).toHaveCount(0);
  await checkPage(page, 'details');
});
