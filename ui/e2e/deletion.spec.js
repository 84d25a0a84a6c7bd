import { apply, Case, CONTROL_PLANE, deployment, note } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, openTab, region, test } from './support/test.js';

/** Reads that cross an Application's deletion are refused. */
const GONE = /status of 40[34]/;

test('a held plan waits in the inbox with its UID, diff and rule, until it is approved', async ({
  page,
  tolerated,
}) => {
  const app = new Case('held');
  const rules = [
    { name: 'keep-notes', stage: 'Change', when: "verb != 'create'", action: 'Confirm', message: 'notes are precious' },
  ];
  const match = { applicationSelector: { matchLabels: { case: app.name } } };
  apply({
    apiVersion: 'windlass.dev/v1alpha1',
    kind: 'ChangePolicy',
    metadata: { name: app.name, namespace: CONTROL_PLANE },
    spec: { match, rules },
  });
  app.commit([note('kept', 'old'), note('precious', 'old')]);
  await app.create({ automated: { prune: true }, metadata: { labels: { case: app.name } } });
  await app.deployed();
  const { uid } = app.live('configmap', 'precious').metadata;

  await page.goto('approvals');
  app.commit([note('kept', 'new')]);
  await app.refresh();
  const held = region(page, `Held plan of ${app.name}`);
  await expect(held).toContainText(uid);
  await expect(held).toContainText('keep-notes');
  await expect(held.locator('ins')).toHaveText(['value: new']);
  await expect(page.getByRole('link', { name: /^Approvals \d/ })).toBeVisible();
  await checkPage(page, 'approvals');

  await link(held, app.name).click();
  await link(page, 'Review the plan').click();
  await expect(held).toContainText(uid);
  await checkPage(page, 'application-held');
  await page.goto('settings/policies');
  await expect(page.locator('section', { hasText: app.name })).toContainText(/In force.*keep-notes/);
  await checkPage(page, 'policies');

  await page.goto('approvals');
  await button(held, 'Approve').click();
  await checkPage(page, 'approve');
  expect(app.live('configmap', 'precious')).not.toBeNull();
  tolerated.push(/status of 404.*\/approval/);
  await button(dialog(page), 'Approve 1 deletion').click();
  await expect(held).toBeHidden();
  await expect.poll(() => app.live('configmap', 'precious')).toBeNull();
});

test('a deletion lists what goes and what is protected, and asks for the name', async ({ page, tolerated }) => {
  const app = new Case('delete');
  app.commit([deployment('web'), note('guarded', 'one', { 'argocd.argoproj.io/sync-options': 'Delete=false' })]);
  await app.create();
  await app.sync();
  await page.goto(app.path);
  await openTab(page, 'Details');
  await button(page, 'Delete').click();
  await expect(region(page, 'Plan')).toContainText(/1 to delete.*web.*1 protected.*guarded/);
  await field(page, `Type ${app.name} to confirm`).fill('another name');
  await expect(button(dialog(page), 'Delete')).toBeDisabled();
  await checkPage(page, 'delete');

  tolerated.push(GONE);
  await field(page, `Type ${app.name} to confirm`).fill(app.name);
  await button(dialog(page), 'Delete').click();
  await expect(page.getByText('This Application has been deleted')).toBeVisible();
  expect(app.live('deployment', 'web')).toBeNull();
  expect(app.live('configmap', 'guarded')).not.toBeNull();
});

test('a child says who its parent is, and a non-cascading deletion leaves its objects', async ({ page, tolerated }) => {
  const [parent, child] = [new Case('parent'), new Case('child')];
  child.commit([note('motto', 'one')]);
  parent.commit([
    child.manifest({ automated: {}, metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io'] } }),
  ]);
  await parent.create();
  await parent.sync();
  await child.deployed();

  await page.goto(parent.path);
  await page.getByRole('link', { name: child.name }).click();
  await link(page, 'Open the Application').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(child.name);
  await button(page, 'Delete').click();
  await expect(dialog(page)).toContainText(`This is a child of the Application ${parent.name}`);
  await field(page, 'Non-cascading').check();
  await expect(region(page, 'Plan')).toContainText('No object in the cluster will be deleted');
  await checkPage(page, 'delete-child');

  tolerated.push(GONE);
  await field(page, `Type ${child.name} to confirm`).fill(child.name);
  await button(dialog(page), 'Delete').click();
  await expect(page.getByText('This Application has been deleted')).toBeVisible();
  expect(child.live('configmap', 'motto')).not.toBeNull();
});

test('a deletion that needs an approval says so, and goes on once it has one', async ({ page, tolerated }) => {
  const app = new Case('confirm');
  app.commit([note('guarded', 'one', { 'argocd.argoproj.io/sync-options': 'Delete=confirm' })]);
  await app.create();
  await app.sync();
  await page.goto(app.path);
  await button(page, 'Delete').click();
  await field(page, 'Background').check();
  await expect(region(page, 'Plan')).toContainText('Held by Delete=confirm');
  await field(page, `Type ${app.name} to confirm`).fill(app.name);
  await button(dialog(page), 'Delete').click();

  await link(page, 'Review the plan').click();
  const held = region(page, `Held plan of ${app.name}`);
  await expect(held).toContainText('Its deletion');
  expect(app.stored().metadata.finalizers).toContain('resources-finalizer.argocd.argoproj.io/background');
  tolerated.push(GONE);
  await button(held, 'Approve').click();
  await button(dialog(page), 'Approve 1 deletion').click();
  await expect(page.getByText('This Application has been deleted')).toBeVisible();
  expect(app.live('configmap', 'guarded')).toBeNull();
});
