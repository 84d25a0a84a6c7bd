import { apply, Case, CONTROL_PLANE, deployment, kubectl, note } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, node, openTab, region, test } from './support/test.js';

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

test('the inbox lists all that an approval sets off, says who asked, and can decline', async ({ page, tolerated }) => {
  const app = new Case('decline');
  const guarded = note('guarded', 'one', { 'argocd.argoproj.io/sync-options': 'Prune=confirm' });
  app.commit([guarded, note('plain', 'one'), note('other', 'one'), deployment('web')]);
  await app.create();
  await app.sync();
  app.commit([deployment('web', '2.0')]);
  app.startSync();

  await page.goto('approvals');
  const held = region(page, `Held plan of ${app.name}`);
  await expect(held).toContainText('started by pipeline');
  await expect(held.getByRole('heading', { level: 3 })).toHaveText(['3 to delete', '1 to update']);
  await button(held, 'Approve').click();
  await expect(dialog(page).getByRole('listitem')).toHaveCount(4);
  await expect(button(dialog(page), 'Approve 3 deletions')).toBeEnabled();
  await button(dialog(page), 'Cancel').click();

  tolerated.push(/status of 404.*\/approval/);
  await button(held, 'Decline').click();
  await checkPage(page, 'decline');
  await button(dialog(page), 'Decline').click();
  await expect(held).toBeHidden();
  await app.until(({ status }) => status.operationState.phase === 'Failed');
  expect(app.live('configmap', 'plain')).not.toBeNull();
});

test('deleting a parent shows what goes with its child and a Namespace, unless a policy denies it', async ({
  page,
  tolerated,
}) => {
  const [parent, child] = [new Case('family'), new Case('heir')];
  const [labels, extra] = [{ case: child.name }, `${parent.name}-extra`];
  child.commit([deployment('web'), note('precious', 'one')]);
  parent.commit([
    child.manifest({ automated: {}, metadata: { labels, finalizers: ['resources-finalizer.argocd.argoproj.io'] } }),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: extra } },
  ]);
  const rule = { name: 'keep', stage: 'Change', when: "verb == 'delete'", action: 'Deny', message: 'it must stay' };
  apply({
    apiVersion: 'windlass.dev/v1alpha1',
    kind: 'ChangePolicy',
    metadata: { name: child.name, namespace: CONTROL_PLANE },
    spec: { match: { applicationSelector: { matchLabels: labels } }, rules: [rule] },
  });
  await parent.create();
  await parent.sync();
  const addByHand = (name) => apply({ ...note(name, 'one'), metadata: { name, namespace: extra } });
  addByHand('by-hand');
  await child.deployed();

  await page.goto(parent.path);
  await node(page, 'Namespace', extra).click();
  await button(dialog(page), 'Delete').click();
  await expect(dialog(page)).toContainText(/1 more to delete with the Namespace.*by-hand/);
  await checkPage(page, 'delete-namespace');

  await page.goto(parent.path);
  await button(page, 'Delete').click();
  await expect(region(page, 'Plan').getByRole('heading')).toHaveText([
    '2 to delete',
    `2 more to delete with the Application ${CONTROL_PLANE}/${child.name}`,
    `1 more to delete with the Namespace ${extra}`,
  ]);
  await expect(region(page, 'Plan')).toContainText(/Denied.*it must stay/);
  await field(page, `Type ${parent.name} to confirm`).fill(parent.name);
  await expect(button(dialog(page), 'Delete it and 5 objects')).toBeDisabled();
  await checkPage(page, 'delete-parent');

  kubectl(['delete', 'changepolicy', child.name, '-n', CONTROL_PLANE]);
  await field(page, 'Background').check();
  await expect(button(dialog(page), 'Delete it and 5 objects')).toBeEnabled();
  tolerated.push(GONE, /status of 409/);
  addByHand('newer');
  const planned = async () => (await page.request.get(`api/v1/applications/${parent.name}/deletion-plan`)).text();
  await expect.poll(planned).toContain('newer');
  await button(dialog(page), 'Delete it and 5 objects').click();
  await expect(dialog(page).getByRole('alert')).toContainText('The plan has changed');
  await button(dialog(page), 'Delete it and 6 objects').click();
  await expect.poll(() => child.live('configmap', 'precious')).toBeNull();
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
  await expect(button(dialog(page), 'Delete it and 1 object')).toBeDisabled();
  await checkPage(page, 'delete');

  tolerated.push(GONE);
  await field(page, `Type ${app.name} to confirm`).fill(app.name);
  await button(dialog(page), 'Delete it and 1 object').click();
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
  app.commit([note('guarded', 'one', { 'argocd.argoproj.io/sync-options': 'Delete=confirm' }), note('plain', 'one')]);
  await app.create();
  await app.sync();
  await page.goto(app.path);
  await button(page, 'Delete').click();
  await field(page, 'Background').check();
  await expect(region(page, 'Plan')).toContainText('Held by Delete=confirm');
  await field(page, `Type ${app.name} to confirm`).fill(app.name);
  await button(dialog(page), 'Delete it and 2 objects').click();

  await link(page, 'Review the plan').click();
  const held = region(page, `Held plan of ${app.name}`);
  await expect(held).toContainText('Its deletion');
  expect(app.stored().metadata.finalizers).toContain('resources-finalizer.argocd.argoproj.io/background');
  tolerated.push(GONE);
  await button(held, 'Approve').click();
  await button(dialog(page), 'Approve 2 deletions').click();
  await expect(page.getByText('This Application has been deleted')).toBeVisible();
  expect(app.live('configmap', 'guarded')).toBeNull();
});
