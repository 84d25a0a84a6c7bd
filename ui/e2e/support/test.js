import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import { test as base, expect } from '@playwright/test';
import { configure, unique } from './cluster.js';

export { expect };

export const ADMIN = { username: 'admin', password: process.env.E2E_PASSWORD };

export async function logIn(page, data) {
  await expect(await page.request.post('api/v1/session', { data })).toBeOK();
}

export const test = base.extend({
  /** Who is logged in when the test begins. */
  user: [ADMIN, { option: true }],

  /** Patterns for the console errors that a test brings about, such as that of a refused request. */
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  tolerated: async ({}, use) => use([]),

  /** Fails the test on any other console error, which each violation of the content security policy is. */
  page: async ({ page, user, tolerated }, use) => {
    const problems = [];
    const root = new URL(process.env.E2E_URL).pathname;
    page.on(
      'console',
      (message) => message.type() === 'error' && problems.push(`${message.text()} (${message.location().url})`),
    );
    page.on('pageerror', (error) => problems.push(error.stack));
    page.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') problems.push(`a script opened a dialog: ${dialog.message()}`);
      return dialog.accept();
    });
    page.on('request', (request) => {
      const { protocol, hostname, pathname } = new URL(request.url());
      const isOwn = protocol === 'blob:' || (hostname === '127.0.0.1' && `${pathname}/`.startsWith(root));
      if (!isOwn) problems.push(`a request left the UI's address: ${request.url()}`);
    });
    if (user) await logIn(page, user);
    await use(page);
    expect(problems.filter((problem) => !tolerated.some((pattern) => pattern.test(problem)))).toEqual([]);
  },
});

/** Declares an account with these rights, each `RESOURCE, ACTION, OBJECT`. The page must be the admin's. */
export async function addAccount(page, name, rights) {
  const account = { username: unique(name), password: unique('password') };
  configure('argocd-rbac-cm', {
    [`policy.${account.username}.csv`]: rights.map((right) => `p, ${account.username}, ${right}, allow`).join('\n'),
  });
  configure('argocd-cm', { [`accounts.${account.username}`]: 'login, apiKey' });
  const data = { name: account.username, currentPassword: ADMIN.password, newPassword: account.password };
  await expect(async () => expect(await page.request.put('api/v1/account/password', { data })).toBeOK()).toPass({
    timeout: 60_000,
  });
  return account;
}

/** Checks the page's accessibility in both themes, and that it fits a phone. E2E_SCREENSHOTS names a directory for pictures. */
export async function checkPage(page, name) {
  const wide = page.viewportSize();
  const settle = () => expect(page.locator('.loading, [aria-busy=true]')).toHaveCount(0);
  const shoot = (look) =>
    process.env.E2E_SCREENSHOTS &&
    page.screenshot({ path: join(process.env.E2E_SCREENSHOTS, `${name}-${look}.png`), caret: 'initial' });
  await settle();
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await shoot(colorScheme);
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`),
    );
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
  await page.setViewportSize({ width: 390, height: 844 });
  await expect
    .poll(() => page.evaluate(() => document.documentElement.scrollWidth), `the width of ${name} on a phone`)
    .toBeLessThanOrEqual(390);
  await shoot('phone');
  await page.setViewportSize(wide);
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const field = (within, label) => within.getByLabel(label, { exact: true });
export const region = (within, name) => within.getByRole('region', { name, exact: true });
export const dialog = (page) => page.getByRole('dialog').last();
export const openTab = (within, name) =>
  within
    .getByRole('navigation', { name: /^Views of/ })
    .getByRole('link', { name })
    .click();
export const node = (page, kind, name = '') =>
  page.getByRole('list', { name: 'Resource graph' }).getByRole('link', { name: new RegExp(`^${kind}\\b.* ${name}`) });
