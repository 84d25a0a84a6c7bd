import { Case, CONTROL_PLANE, deployment, note, patch } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, openTab, region, test } from './support/test.js';

const wave = (number) => ({ 'argocd.argoproj.io/sync-wave': String(number) });
const historyRows = (page) => page.getByRole('table', { name: 'History' }).locator('tbody tr');

test('a terminated sync stays one through a dry run, is rolled back, and a deletion has its own author', async ({
  page,
}) => {
  const app = new Case('terminated');
  app.commit([note('motto', 'good')], 'The good release');
  await app.create({ metadata: { finalizers: ['example.com/keep'] } });
  await app.sync();
  app.commit([note('motto', 'bad'), deployment('web', 'held', wave(1)), note('last', 'bad', wave(2))], 'The bad one');
  app.startSync();
  const [status, stages] = [region(page, 'Status'), page.getByRole('list', { name: 'Timeline' }).getByRole('heading')];
  await page.goto(`${app.path}?tab=operation`);
  await expect(stages).toContainText(['wave 1 Running']);
  await button(page, 'Terminate').click();
  await button(dialog(page), 'Terminate').click();
  await expect(stages).toContainText(['wave 0 Succeeded', 'wave 1 Unfinished', 'wave 2 Not run']);
  await expect(status).toContainText(/Terminated.* by admin/);
  await checkPage(page, 'operation-terminated');

  await expect(await page.request.post(`api/v1/applications/${app.name}/sync`, { data: { dryRun: true } })).toBeOK();
  await expect(page.getByText('A dry run changes nothing')).toContainText('Terminated');
  await expect(status).toContainText(/Terminated.* by admin/);
  await page.goto(`applications?search=${app.name}&operation=Failed&view=list`);
  await expect(page.getByRole('row', { name: app.name })).toContainText('Terminated');
  await expect(page.getByRole('checkbox', { name: /^Succeeded/ })).toBeHidden();

  await page.goto(`${app.path}?tab=history`);
  await expect(historyRows(page)).toHaveText([/The bad one.*Terminatedby admin.*pipeline/, /The good release/]);
  await checkPage(page, 'history-terminated');
  await button(historyRows(page).last(), 'Roll back').click();
  await button(dialog(page), 'Roll back').click();
  await expect(historyRows(page)).toHaveText([/The good release.*Rolled back.*Current/, /Succeeded/]);
  expect(app.live('configmap', 'motto').data.value).toBe('good');
  await openTab(page, 'Operation');
  await expect(page.getByRole('heading', { name: 'Rollback' })).toBeVisible();

  await app.until(({ operation }) => !operation);
  app.startSync();
  await expect(status).toContainText('by pipeline');
  await expect(await page.request.delete(`api/v1/applications/${app.name}?cascade=false`, { data: {} })).toBeOK();
  await expect(status).toContainText(/Deleting.* by admin/);
  const deletedAt = new Date(app.stored().metadata.deletionTimestamp).toISOString();
  await expect(status.locator('time').last()).toHaveAttribute('datetime', deletedAt);
  patch('application', CONTROL_PLANE, app.name, { metadata: { finalizers: null } });
});

test('a chain shows the soak, and a bad release is rolled back, paused and resumed', async ({ page }) => {
  const staging = new Case('staging');
  const good = staging.commit([deployment('web')], 'The good release');
  await staging.create({ automated: { selfHeal: true } });
  const production = new Case(`${staging.name}-production`);
  const annotations = { 'windlass.dev/depends-on': staging.name, 'windlass.dev/soak': '30m' };
  production.revision = good;
  await production.create({ automated: {}, metadata: { annotations }, source: staging.manifest().spec.source });

  await page.goto(staging.path);
  await openTab(page, 'Promotion');
  const [first, second] = [region(page, staging.name), region(page, production.name)];
  await expect(first).toContainText(`Runs ${good.slice(0, 7)}The good release`);
  await expect(second).toContainText(
    new RegExp(`Runs nothing yet.*Next ${good.slice(0, 7)}.*Soak: 2\\d min \\d+ s left`),
  );

  await checkPage(page, 'promotion');

  const broken = deployment('web', 'crashing');
  const bad = staging.commit([{ ...broken, spec: { ...broken.spec, progressDeadlineSeconds: 1 } }], 'The bad release');
  await staging.refresh();
  await button(page, `Roll back to ${good.slice(0, 7)}`).click();
  await button(dialog(page), 'Roll back and hold').click();
  const [rollback, pause] = [region(page, 'Rollback'), region(page, 'Pause')];
  await expect(rollback).toContainText(`Rolled back from ${bad.slice(0, 7)} to ${good.slice(0, 7)} because admin`);
  await expect(second).toContainText('which is rolled back');

  await button(page, 'Pause').click();
  await field(dialog(page), 'Duration').selectOption('30m');
  await field(dialog(page), 'Reason').fill('<b>the disk</b> is full');
  await button(dialog(page), 'Pause').click();
  await expect(pause).toContainText(/Paused by admin until .*\d: ?\d.*: <b>the disk<\/b> is full/);
  await expect(first).toContainText('Paused');
  await checkPage(page, 'incident');

  await page.goto(`applications?search=${staging.name}`);
  await page.getByRole('checkbox', { name: /^Pause/ }).check();
  await expect(page.getByText('1 match')).toBeVisible();
  await expect(page.getByRole('listitem').filter({ hasText: 'Rollback held' })).toContainText('Paused');
  await page.goto(staging.path);
  await button(pause, 'Resume').click();
  await expect(pause).toBeHidden();
  await button(rollback, 'End the rollback').click();
  const isResume = (request) => request.url().includes('/resume');
  const sent = page.waitForRequest(isResume);
  await expect(dialog(page)).toContainText('deployed once more');
  const stale = { appNamespace: process.env.E2E_NAMESPACE, only: 'rollback', from: ['another'] };
  expect((await page.request.post(`api/v1/applications/${staging.name}/resume`, { data: stale })).status()).toBe(409);
  await button(dialog(page), 'End the rollback').click();
  expect((await sent).postDataJSON().from).toHaveLength(1);
  await expect(rollback).toBeHidden();
  await staging.deployed();
});
