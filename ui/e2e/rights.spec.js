import { Case, deployment, note } from './support/cluster.js';
import { addAccount, button, dialog, expect, field, link, logIn, node, openTab, region, test } from './support/test.js';

const CHANGING =
  /^(New|Add|Connect|Sync|Edit|Delete|Remove|Disconnect|Revoke|Terminate|Roll back|Approve|Restart|Scale|Pause|Subscribe|Unsubscribe)( |$)/;

/** Nothing is offered before the server has answered, so an absence counts only once no question is open. */
function watchQuestions(page) {
  const open = new Set();
  page.on('request', (request) => request.url().endsWith('/permissions') && open.add(request));
  for (const end of ['requestfinished', 'requestfailed']) page.on(end, (request) => open.delete(request));
  return async function expectNothingOffered() {
    let quiet = 0;
    await expect.poll(() => (quiet = open.size === 0 ? quiet + 1 : 0)).toBeGreaterThan(2);
    const controls = page
      .locator('.button')
      .and(page.getByRole('button', { name: CHANGING }).or(page.getByRole('link', { name: CHANGING })));
    expect(await controls.allInnerTexts()).toEqual([]);
  };
}

test('someone who may only read is offered no change', async ({ page }) => {
  const app = new Case('reader');
  const guarded = note('guarded', 'one', { 'argocd.argoproj.io/sync-options': 'Prune=confirm' });
  app.commit([deployment('web'), guarded]);
  await app.create();
  await app.sync();
  app.commit([deployment('web', '2.0'), guarded]);
  await app.sync();
  const resources = ['applications', 'applicationsets', 'projects', 'repositories', 'clusters'];
  await logIn(
    page,
    await addAccount(
      page,
      'reader',
      resources.map((resource) => `${resource}, get, *`),
    ),
  );
  const expectNothingOffered = watchQuestions(page);

  await page.goto(`applications?search=${app.name}`);
  await field(page, `Select ${app.name}`).check();
  await expectNothingOffered();
  await link(page, app.name).click();
  await openTab(page, 'History');
  await expect(page.getByRole('row')).toHaveCount(3);
  await expectNothingOffered();

  await openTab(page, 'Resources');
  await node(page, 'Deployment', 'web').click();
  await openTab(dialog(page), 'Live');
  await expect(field(page, 'Live manifest')).toBeVisible();
  await expectNothingOffered();
  await expect(link(page, 'Logs')).toBeHidden();

  app.commit([deployment('web', '2.0')]);
  app.startSync();
  await page.goto(`${app.path}?tab=operation`);
  await expect(region(page, `Held plan of ${app.name}`)).toContainText('Waits for someone with the right to approve');
  await expectNothingOffered();

  for (const section of ['projects', 'projects/default', 'repos', 'clusters', 'applicationsets']) {
    await page.goto(`settings/${section}`);
    await expect(page.getByRole('heading', { level: 1 })).toBeVisible();
    await expectNothingOffered();
  }
  await expect(link(page, 'Policies')).toBeHidden();
  await page.goto('new');
  await expect(page.getByText('Your account may not create Applications')).toBeVisible();
});

test('a right to one Application is offered for that one alone', async ({ page }) => {
  const own = new Case('own');
  const other = new Case(`${own.name}-other`);
  for (const app of [own, other]) app.commit([note('motto', 'one')]);
  await Promise.all([own.create(), other.create()]);
  await logIn(
    page,
    await addAccount(page, 'owner', ['applications, get, */*', `applications, sync, default/${own.name}`]),
  );

  await page.goto(`applications?search=${own.name}`);
  await expect(button(page, `Sync ${own.name}`)).toBeVisible();
  await expect(button(page, `Sync ${other.name}`)).toBeHidden();
  for (const app of [own, other]) await field(page, `Select ${app.name}`).check();
  await expect(button(page, 'Sync the 1 that you may')).toBeVisible();
});
