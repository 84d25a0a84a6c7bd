import { Case, deployment, hook, note, patch } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, node, openTab, region, test } from './support/test.js';

const STALE = /status of 409/;

test('a sync shows its plan first, with deletions on top, and does what was shown', async ({ page, tolerated }) => {
  const app = new Case('sync');
  app.commit([note('changed', 'old'), note('removed', 'old')]);
  await app.create();
  await app.sync();
  app.commit([note('added', 'new'), note('changed', 'new'), deployment('web')]);

  await page.goto(app.path);
  await button(page, 'Refresh').click();
  await expect(region(page, 'Status')).toContainText('OutOfSync');
  await button(page, 'Sync').click();
  const headings = region(page, 'Plan').getByRole('heading');
  await expect(headings).toContainText(['1 to update', '2 to create']);
  await field(page, 'Prune').check();
  await expect(headings).toHaveText(['1 to delete', '1 to update', '2 to create']);
  await checkPage(page, 'sync');

  tolerated.push(STALE);
  app.commit([note('added', 'new'), deployment('web')]);
  await button(page, 'Sync and delete 1 object').click();
  await expect(dialog(page).getByRole('alert')).toContainText('The plan has changed');
  expect(app.live('configmap', 'removed')).not.toBeNull();
  await page.locator('summary', { hasText: 'Resources' }).click();
  await expect(page.locator('.chooser-row')).toHaveText([
    /added\s*To create/,
    /changed\s*To delete/,
    /removed\s*To delete/,
    /web\s*To create/,
  ]);

  await button(page, 'Sync and delete 2 objects').click();
  await expect(node(page, 'Pod', 'web')).toContainText('Healthy');
  await expect(node(page, 'ConfigMap')).toHaveCount(1);
  await expect(region(page, 'Why')).toBeHidden();
  expect(app.live('configmap', 'removed')).toBeNull();
});

test('a first sync is warned of its missing namespace, and with no plan nothing is pruned', async ({
  page,
  tolerated,
}) => {
  const app = new Case('first');
  app.commit([note('motto', 'one')]);
  await app.create({ syncPolicy: {} });
  await page.goto(app.path);
  await button(page, 'Sync').click();
  await expect(region(page, 'Plan')).toContainText(`The namespace ${app.name} does not exist`);
  await checkPage(page, 'sync-namespace');
  await button(page, 'Create it in this sync').click();
  await expect(region(page, 'Plan').getByRole('heading')).toHaveText(['2 to create']);

  tolerated.push(/status of 400.*sync-plan/);
  await field(page, 'Revision').fill('no-such-branch');
  await expect(button(dialog(page), 'Sync without a plan')).toBeEnabled();
  await field(page, 'Prune').check();
  await expect(region(page, 'Plan')).toHaveAttribute('aria-busy', 'false');
  await expect(button(dialog(page), 'Sync')).toBeDisabled();
  await field(page, 'Revision').fill('');
  await button(dialog(page), 'Sync').click();
  await app.deployed();
});

test('a selection deletes only what it listed, and goes on when its dialog closes', async ({ page, tolerated }) => {
  const [moved, still] = [new Case('pair'), new Case('pair')];
  const labels = { pair: moved.name };
  for (const app of [moved, still]) {
    app.commit([note('kept', 'one'), note('precious', 'one')]);
    await app.create({ metadata: { labels } });
    app.startSync();
  }
  await Promise.all([moved.deployed(), still.deployed()]);
  still.commit([note('kept', 'two')]);
  await page.goto(`applications?view=list&labels=pair%3D${moved.name}`);
  for (const { name } of [moved, still]) await field(page, `Select ${name}`).check();
  await button(region(page, 'Selection'), 'Sync').click();
  await field(dialog(page), 'Prune').check();
  await expect(dialog(page)).toContainText(new RegExp(`1 object to delete${still.name}: ConfigMap`));
  await checkPage(page, 'bulk-prune');

  tolerated.push(STALE);
  moved.commit([note('kept', 'two')]);
  let close;
  const closed = new Promise((resolve) => (close = resolve));
  await page.route('**/sync', (route) => closed.then(() => route.continue()));
  await button(dialog(page), 'Sync and delete 1 object').click();
  await expect(dialog(page)).toContainText('Started 0 of 2');
  await page.keyboard.press('Escape');
  await expect(page.getByText('The selection is still being worked through')).toBeVisible();
  close();
  await expect(page.getByText(`Started 1 of 2. ${moved.name}: the plan has changed`)).toBeVisible();
  await still.deployed();
  expect(still.live('configmap', 'precious')).toBeNull();
  expect(moved.live('configmap', 'precious')).not.toBeNull();
});

test('the choices of the panel reach the operation', async ({ page }) => {
  const app = new Case('choices');
  const first = app.commit([note('one', 'first'), note('two', 'first')]);
  app.commit([note('one', 'second'), note('two', 'second')]);
  await app.create();
  await page.goto(`applications?search=${app.name}`);
  await button(page, `Sync ${app.name}`).click();
  await field(page, 'Dry Run').check();
  await button(page, 'Start the dry run').click();
  await app.until(({ status }) => status.operationState?.phase === 'Succeeded');
  expect(app.live('configmap', 'one')).toBeNull();

  await page.goto(app.path);
  await button(page, 'Sync').click();
  await field(page, 'Revision').fill(first);
  await field(page, 'Apply Only').check();
  await field(page, 'Force').check();
  await page.locator('summary', { hasText: 'Resources' }).click();
  await button(page, 'None').click();
  await expect(button(dialog(page), 'Sync')).toBeDisabled();
  await dialog(page).getByRole('checkbox', { name: /\/one/ }).check();
  await checkPage(page, 'sync-resources');
  await page.locator('summary', { hasText: 'Options' }).click();
  await field(page, 'Server-side apply').check();
  await button(dialog(page), 'Sync').click();

  await expect.poll(() => app.live('configmap', 'one')?.data.value).toBe('first');
  expect(app.live('configmap', 'two')).toBeNull();
  const sync = {
    syncStrategy: { apply: { force: true } },
    syncOptions: ['CreateNamespace=true', 'ServerSideApply=true'],
  };
  await expect.poll(() => app.stored().status.operationState?.operation.sync).toMatchObject(sync);
});

test('a running sync is a timeline of hooks and waves, and can be terminated', async ({ page }) => {
  const app = new Case('waves');
  const wave = (number) => ({ 'argocd.argoproj.io/sync-wave': String(number) });
  app.commit([
    hook('migrate', 'PreSync'),
    note('settings', 'one'),
    deployment('web', 'held', wave(1)),
    note('last', 'one', wave(2)),
    hook('smoke-test', 'PostSync'),
  ]);
  await app.create();
  await page.goto(`${app.path}?tab=operation`);
  await expect(page.getByText('No sync has run yet')).toBeVisible();
  app.startSync();

  const stages = page.getByRole('list', { name: 'Timeline' }).getByRole('heading');
  await expect(stages).toHaveText([
    'PreSync, the namespace Succeeded',
    'PreSync, wave 0 Succeeded',
    'Sync, wave 0 Succeeded',
    'Sync, wave 1 Running',
    'Sync, wave 2 Pending',
    'PostSync, wave 0 Pending',
  ]);
  await checkPage(page, 'operation');

  // A dialog that is left open is about the sync that it names, and no newer one.
  await button(page, 'Terminate').click();
  await expect(dialog(page)).toContainText('that pipeline started');
  await checkPage(page, 'terminate');
  await expect(await page.request.delete(`api/v1/applications/${app.name}/operation`, { data: {} })).toBeOK();
  await app.until(({ operation }) => !operation);
  app.startSync();
  await expect(stages).toContainText(['Sync, wave 1 Running']);
  await app.until(({ status }) => status.operationState.phase === 'Running');
  await expect(dialog(page)).toContainText('That sync no longer runs');
  await expect(button(dialog(page), 'Terminate')).toBeDisabled();
  await button(dialog(page), 'Cancel').click();

  await button(page, 'Terminate').click();
  await button(dialog(page), 'Terminate').click();
  await expect(region(page, 'Status')).toContainText('Terminated');
  expect(app.live('configmap', 'last')).toBeNull();
});

test('drift shows at once, and its diff names who changed the field', async ({ page }) => {
  const app = new Case('drift');
  app.commit([deployment('web'), note('motto', 'one')]);
  await app.create();
  await app.sync();
  await page.goto(app.path);
  await expect(node(page, 'Deployment', 'web')).toContainText('Synced');

  patch('deployment', app.name, 'web', { spec: { replicas: 3 } }, 'night-shift');
  await expect(node(page, 'Pod')).toHaveCount(3);
  await expect(node(page, 'Deployment', 'web')).toContainText('OutOfSync');
  await expect(region(page, 'Why')).toContainText('web');
  await checkPage(page, 'application');

  await link(region(page, 'Why'), 'See the diff').click();
  const diff = region(page, `Deployment ${app.name}/web`);
  await expect(diff).toContainText('spec.replicas was last changed by night-shift');
  await expect(diff.locator('del')).toHaveText(['replicas: 3']);
  await expect(diff.locator('ins')).toHaveText(['replicas: 1']);
  await expect(
    diff.locator('.diff-side', { hasText: 'replicas: 3' }).getByTitle('Last changed by night-shift'),
  ).toBeVisible();
  await checkPage(page, 'diff');

  await button(page, 'Sync').click();
  await button(dialog(page), 'Sync').click();
  await expect(page.getByText('No differences')).toBeVisible();
});

test('the history names authors and rolls back, with a hold under automated sync', async ({ page }) => {
  const app = new Case('history');
  app.commit([note('motto', 'one')], 'Add the motto', 'First Author');
  await app.create();
  await app.sync();
  app.commit([note('motto', 'two')], 'Reword the motto\n\nWith a body.', 'Second Author');
  await app.sync();

  await page.goto(app.path);
  await openTab(page, 'History');
  const rows = page.getByRole('table', { name: 'History' }).getByRole('row');
  await expect(rows).toContainText([/Reword the motto.*Second Author/, /Add the motto.*First Author/]);
  await checkPage(page, 'history');
  await button(rows.last(), 'Roll back').click();
  await expect(region(page, 'Plan').locator('ins')).toHaveText(['value: one']);
  await checkPage(page, 'rollback');
  await button(dialog(page), 'Roll back').click();
  await expect(rows).toHaveCount(4);
  expect(app.live('configmap', 'motto').data.value).toBe('one');

  await link(page, 'Edit').click();
  await field(page, 'Auto-sync').check();
  await button(page, 'Save').click();
  await openTab(page, 'History');
  await app.deployed();
  await button(rows.last(), 'Roll back').click();
  await expect(region(page, 'Plan').locator('ins')).toHaveText(['value: one']);
  await checkPage(page, 'rollback-held');
  await button(dialog(page), 'Roll back and hold').click();
  await expect.poll(() => app.live('configmap', 'motto').data.value).toBe('one');
});
