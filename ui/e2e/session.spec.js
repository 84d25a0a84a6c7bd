import { Case, configure, note } from './support/cluster.js';
import { startProvider } from './support/provider.js';
import {
  addAccount,
  ADMIN,
  button,
  checkPage,
  expect,
  field,
  link,
  logIn,
  node,
  region,
  test,
} from './support/test.js';
import { startWire } from './support/wire.js';

test.use({ user: null });

test('a password leads to the page that was asked for, and a log-out ends the session', async ({
  page,
  baseURL,
  tolerated,
}) => {
  tolerated.push(/status of 401/);
  await page.goto('settings/clusters');
  await field(page, 'Username').fill('admin');
  await field(page, 'Password').fill('not the password');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toContainText('Invalid username or password, or the account is locked');
  await checkPage(page, 'login');

  await field(page, 'Password').fill(ADMIN.password);
  await button(page, 'Log in').click();
  await expect(page).toHaveURL(`${baseURL}settings/clusters`);

  await button(page, 'Account of admin').click();
  await button(page, 'Log out').click();
  await expect(field(page, 'Password')).toBeVisible();
  expect((await page.request.get('api/v1/applications')).status()).toBe(401);
});

test('a session that ends while a page is open leads to the login', async ({ page, tolerated }) => {
  tolerated.push(/status of 401/);
  await logIn(page, ADMIN);
  await page.goto('approvals');
  await expect(page.getByRole('heading', { name: 'Approvals' })).toBeVisible();
  await page.request.delete('api/v1/session');
  await expect(page).toHaveURL(/login\?return_url=.*approvals/);
});

test('with anonymous access, a session that ends is told and offers no more', async ({ page, tolerated }) => {
  tolerated.push(/status of 40[13]/);
  await logIn(page, ADMIN);
  // The setting would hold for every other test too, so an account that may read projects stands in for anonymous users.
  const { username } = await addAccount(page, 'visitor', ['projects, get, *']);
  const { token } = await (await page.request.post(`api/v1/account/${username}/token`, { data: {} })).json();
  await page.goto('settings/projects');
  await expect(link(page, 'New project')).toBeVisible();
  await expect(page.getByText('Live', { exact: true })).toBeVisible();
  await page.route(/api\/v1\/(?!session)/, (route) =>
    route.continue({ headers: { ...route.request().headers(), authorization: `Bearer ${token}` } }),
  );
  await page.request.delete('api/v1/session');
  await expect(page.getByRole('main').getByRole('alert')).toContainText('Your session has ended');
  await expect(link(page, 'default')).toBeVisible();
  await expect(link(page, 'New project')).toBeHidden();
  await expect(button(page, 'Account of admin')).toBeHidden();
  await checkPage(page, 'session-ended');
  await link(page, 'Log in again').click();
  await expect(page).toHaveURL(/login\?return_url=.*projects/);
});

test('single sign-on returns to the page that was asked for', async ({ page, baseURL }) => {
  const issuer = await startProvider(new URL(baseURL).pathname, {
    sub: 'one',
    email: 'operator@example.com',
    groups: ['operators'],
  });
  configure('argocd-cm', {
    url: baseURL.replace(/\/$/, ''),
    'oidc.config': JSON.stringify({ name: 'Example ID', issuer, clientID: 'windlass', clientSecret: 'secret' }),
  });
  await expect
    .poll(async () => (await (await page.request.get('api/v1/settings')).json()).oidcConfig?.issuer)
    .toBe(issuer);

  await page.goto('settings/accounts');
  await expect(link(page, 'Log in with Example ID')).toBeVisible();
  await checkPage(page, 'login-sso');
  await link(page, 'Log in with Example ID').click();
  await expect(page).toHaveURL(`${baseURL}settings/accounts`);
  await expect(page.getByRole('main')).toContainText('operators');

  await button(page, 'Account of operator@example.com').click();
  await button(page, 'Log out').click();
  await expect(link(page, 'Log in with Example ID')).toBeVisible();
  configure('argocd-cm', { 'oidc.config': null });
});

test('a lost stream is shown, and what was missed arrives once it is back', async ({ page, baseURL, tolerated }) => {
  tolerated.push(/net::ERR_/);
  const app = new Case('wire');
  app.commit([note('motto', 'one')]);
  await app.create();
  const wire = await startWire(baseURL);
  await logIn(page, ADMIN);
  await page.goto(wire.url + app.path);
  await expect(region(page, 'Status')).toContainText('OutOfSync');
  await expect(region(page, 'Why')).toBeVisible();
  await expect(node(page, 'ConfigMap', 'motto')).toBeVisible();

  wire.cut();
  const sign = page.getByRole('banner').getByRole('alert');
  await expect(sign).toContainText('Connection lost');
  await app.sync();
  await expect(region(page, 'Status')).toContainText('OutOfSync');
  await checkPage(page, 'lost');

  wire.fix();
  await expect(sign).toBeHidden();
  await expect(region(page, 'Status')).toContainText('Succeeded');
  await expect(region(page, 'Why')).toBeHidden();
});

test('every address stays under the root path, and can be loaded directly', async ({ page, baseURL, tolerated }) => {
  const app = new Case('deep');
  app.commit([note('motto', 'one')]);
  await app.create();
  await logIn(page, ADMIN);
  await page.goto(baseURL);
  await expect(page).toHaveURL(`${baseURL}applications`);

  await page.goto(`applications/${app.name}?tab=diff`);
  await expect(page).toHaveURL(`${baseURL}${app.path}?tab=diff`);
  await link(page, 'Edit').click();
  await page.reload();
  await expect(field(page, 'Application name')).toHaveValue(app.name);
  const targets = await page.getByRole('link').evaluateAll((links) => links.map(({ href }) => href));
  expect(targets.filter((href) => !href.startsWith(baseURL))).toEqual([]);

  await page.goto('no/such/page');
  await expect(page.getByText('There is no page at this address')).toBeVisible();
  tolerated.push(/status of 40[34]/);
  await page.goto('applications/no-such-application');
  await expect(page.getByText('No such Application')).toBeVisible();
  await checkPage(page, 'not-found');
});

test('the chosen theme survives a reload', async ({ page }) => {
  await logIn(page, ADMIN);
  await page.goto('approvals');
  await button(page, 'Theme').click();
  await button(page, 'Dark').click();
  await page.reload();
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
});
