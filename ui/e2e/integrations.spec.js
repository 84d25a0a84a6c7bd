import { Case, configure, CONTROL_PLANE, deployment, note } from './support/cluster.js';
import {
  addAccount,
  button,
  checkPage,
  dialog,
  expect,
  field,
  link,
  logIn,
  node,
  openTab,
  region,
  test,
} from './support/test.js';

/** Adds to the settings that this page reads. A banner or Dex on the server would show in the tests that run beside it. */
async function withSettings(page, added) {
  const settings = await settingsOf(page);
  await page.route('**/api/v1/settings', (route) => route.fulfill({ json: { ...settings, ...added } }));
}

const settingsOf = async (page) => (await page.request.get('api/v1/settings')).json();

test('a banner is text, reaches an open page, and stays dismissed until it changes', async ({ page }) => {
  const text = 'Freeze <b id="made">today</b> &amp; tomorrow';
  const banner = region(page, 'Announcement');
  const help = {
    chatUrl: 'https://chat.example.com/cd',
    chatText: 'Ask the platform team',
    binaryUrls: { 'linux-arm64': 'https://files.example.com/cli' },
  };
  await page.clock.install();
  await withSettings(page, {
    uiBannerContent: text,
    uiBannerURL: 'https://status.example.com/',
    uiBannerPosition: 'both',
    help,
  });
  await page.goto('new');
  await expect(link(banner, text)).toHaveAttribute('href', 'https://status.example.com/');
  const [bottom, save] = [region(page, 'Announcement, repeated'), page.locator('.editor-foot')];
  await expect
    .poll(async () => {
      const [below, above] = [await bottom.boundingBox(), await save.boundingBox()];
      return below.y - above.y - above.height;
    }, 'the room between the banner and the buttons above it')
    .toBeGreaterThan(-1);
  await button(page, 'Help').click();
  await expect(link(page, help.chatText)).toHaveAttribute('href', help.chatUrl);
  await expect(link(page, 'CLI for linux-arm64')).toBeVisible();
  await checkPage(page, 'banner');

  await button(bottom, 'Dismiss').click();
  await expect(banner).toBeHidden();
  await page.reload();
  await expect(button(page, 'Help')).toBeVisible();
  await expect(banner).toBeHidden();

  await withSettings(page, {
    uiBannerContent: 'Production',
    uiBannerURL: 'javascript:void(0)',
    uiBannerPermanent: true,
  });
  const renewal = page.waitForRequest('**/api/v1/session/userinfo');
  await page.clock.fastForward(60_000);
  await renewal;
  await expect(banner).toHaveText('Production');
  await expect(banner.locator('a, button')).toHaveCount(0);
  await expect(bottom).toBeHidden();
});

test.describe(() => {
  test.use({ user: null });

  test("the login page names Dex's connector", async ({ page, baseURL }) => {
    await withSettings(page, {
      oidcConfig: undefined,
      dexConfig: { connectors: [{ name: 'GitHub', type: 'github' }] },
    });
    await page.goto('approvals');
    await expect(link(page, 'Log in with GitHub')).toHaveAttribute(
      'href',
      `${baseURL}auth/login?${new URLSearchParams({ return_url: `${baseURL}approvals` })}`,
    );
  });
});

test('an Application, its objects and its project have deep links, and a badge can be copied', async ({
  page,
  baseURL,
}) => {
  const app = new Case('links');
  app.commit([note('motto', 'one')]);
  await app.create();
  await app.sync();
  const here = `app.metadata.name == "${app.name}"`;
  configure('argocd-cm', {
    'application.links': JSON.stringify([
      {
        title: 'Traces',
        url: 'https://traces.example.com/{{.app.metadata.name}}',
        description: 'The <b>last</b> hour',
        if: here,
      },
      { title: 'Siblings', url: '/applications?proj={{.app.spec.project}}', if: here },
      { title: 'Script', url: 'javascript:void(0)', if: here },
    ]),
    'resource.links': JSON.stringify([
      { title: 'Usage', url: 'https://usage.example.com/{{.resource.metadata.name}}', if: here },
    ]),
    'project.links': JSON.stringify([
      {
        title: 'Costs',
        url: 'https://costs.example.com/{{.project.metadata.name}}',
        if: 'project.metadata.name == "default"',
      },
    ]),
    'statusbadge.enabled': 'true',
    'statusbadge.url': 'https://badges.example.com/',
  });
  await expect.poll(async () => (await settingsOf(page)).statusBadgeEnabled).toBe(true);

  await page.goto(`${app.path}?tab=details`);
  await expect(link(region(page, 'Status'), 'Traces')).toHaveAttribute(
    'href',
    `https://traces.example.com/${app.name}`,
  );
  await expect(page.getByText('The <b>last</b> hour')).toBeVisible();
  await expect(page.locator('a[href^="javascript"]')).toHaveCount(0);
  await expect
    .poll(() => page.getByRole('img', { name: 'Status badge' }).evaluate((image) => image.naturalWidth))
    .toBeGreaterThan(0);
  const badge = `https://badges.example.com/api/badge?name=${app.name}&namespace=${CONTROL_PLANE}&revision=true&showAppName=true`;
  await expect(page.getByText(`[![Status of ${app.name}](${badge})](${baseURL}${app.path})`)).toBeVisible();
  await checkPage(page, 'links');
  await button(page, 'URL').click();
  await expect(page.getByText(badge, { exact: true })).toBeVisible();

  await openTab(page, 'Resources');
  await node(page, 'ConfigMap', 'motto').click();
  await expect(link(dialog(page), 'Usage')).toHaveAttribute('href', 'https://usage.example.com/motto');
  await page.keyboard.press('Escape');
  await link(page, 'Siblings').click();
  await expect(page).toHaveURL(`${baseURL}applications?proj=default`);
  await page.goto('settings/projects/default');
  await expect(link(page, 'Costs')).toHaveAttribute('href', 'https://costs.example.com/default');
});

test('a Pod has a terminal for those who may exec', async ({ page, baseURL }) => {
  const app = new Case('shell');
  const web = deployment('web');
  web.spec.template.spec.containers.push({ name: 'proxy', image: 'registry.example.com/proxy:1.0' });
  app.commit([web]);
  await app.create();
  await app.sync();
  configure('argocd-cm', { 'exec.enabled': 'true' });
  await expect.poll(async () => (await settingsOf(page)).execEnabled).toBe(true);
  const reader = await addAccount(page, 'reader', ['applications, get, */*', 'logs, get, */*']);

  // The test is the other end of the socket, to see each message.
  const shells = [];
  await page.routeWebSocket(/\/terminal\?/, (socket) => {
    const shell = { socket, url: new URL(socket.url()), typed: '', sizes: [], isClosed: false };
    shells.push(shell);
    socket.onClose(() => (shell.isClosed = true));
    socket.onMessage((text) => {
      const { operation, data, cols, rows } = JSON.parse(text);
      if (operation === 'stdin') shell.typed += data;
      if (operation === 'resize') shell.sizes.push({ cols, rows });
    });
  });
  await page.goto(`${app.path}?view=tree`);
  const pod = await node(page, 'Pod').locator('strong').textContent();
  await node(page, 'Pod').click();
  await openTab(dialog(page), 'Terminal');
  await expect(dialog(page).getByRole('status')).toContainText('Connected');
  const [first] = shells;
  expect(first.url.pathname).toBe(`${new URL(baseURL).pathname}terminal`);
  expect(Object.fromEntries(first.url.searchParams)).toEqual({
    pod,
    container: 'web',
    namespace: app.name,
    appName: app.name,
    appNamespace: CONTROL_PLANE,
    projectName: 'default',
  });

  const data = '$ ls\r\n<b>plain</b> \u001b[92mgreen\u001b[0m \u001b[38;2;250;200;100mamber\u001b[0m\r\n$ ';
  first.socket.send(JSON.stringify({ operation: 'stdout', data }));
  const screen = field(page, 'Terminal');
  await expect(screen).toContainText('<b>plain</b> green amber');
  // Both of xterm's ways to set a colour work under the content security policy.
  await expect(screen.getByText('green')).toHaveCSS('color', 'rgb(138, 226, 52)');
  await expect(screen.getByText('amber')).toHaveCSS('color', 'rgb(250, 200, 100)');
  for (const key of ['l', 'Tab', 'Escape', 'Escape', 'Control+c', 'Enter']) await page.keyboard.press(key);
  await expect.poll(() => first.typed).toBe('l\t\u001b\u001b\u0003\r');
  await page.keyboard.press('Shift+Tab');
  await expect(field(page, 'Container')).toBeFocused();
  await checkPage(page, 'terminal');
  expect(first.sizes[0].cols).toBeGreaterThan(80);
  await expect.poll(() => first.sizes.some(({ cols }) => cols < 60), 'the size on a phone').toBe(true);

  await field(page, 'Container').selectOption('proxy');
  await expect.poll(() => first.isClosed && shells[1]?.sizes.length).toBeTruthy();
  expect(shells[1].url.searchParams.get('container')).toBe('proxy');
  await shells[1].socket.close({ code: 1008, reason: 'the token has expired' });
  await expect(dialog(page).getByRole('alert')).toContainText('the token has expired');
  await checkPage(page, 'terminal-closed');
  await button(page, 'New shell').click();
  await expect.poll(() => shells[2]?.sizes.length).toBeTruthy();
  const address = page.url();
  await button(dialog(page), 'Close').click();
  await expect.poll(() => shells[2].isClosed).toBe(true);

  await logIn(page, reader);
  await page.goto(address);
  await expect(link(dialog(page), 'Logs')).toBeVisible();
  await expect(link(dialog(page), 'Terminal')).toBeHidden();
  expect(shells).toHaveLength(3);
});

test("a terminal reaches the lab's shell through the server, and says why it ends or is refused", async ({
  page,
  tolerated,
}) => {
  const app = new Case('exec');
  app.commit([deployment('web')]);
  await app.create();
  await app.sync();
  configure('argocd-cm', { 'exec.enabled': 'true' });
  await expect.poll(async () => (await settingsOf(page)).execEnabled).toBe(true);
  // The tab must outlive the setting, however late the page reads that.
  await withSettings(page, {});
  await page.goto(`${app.path}?view=tree`);
  await expect(region(page, 'Status')).toContainText('Healthy');
  await node(page, 'Pod').click();
  await openTab(dialog(page), 'Terminal');

  // The stand-in prints its size, and echoes what is typed.
  const [screen, end] = [field(page, 'Terminal'), dialog(page).getByRole('alert')];
  await expect(screen).toContainText(/\$ \d+x\d+/);
  await page.keyboard.type('Zoë');
  await expect(screen).toContainText('Zoë');
  await screen.getByRole('textbox').evaluate((input) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', 'exit\n');
    input.dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  });
  await expect(end).toContainText('the shell has ended');
  await expect(screen).toContainText('Zoë');

  await button(page, 'New shell').click();
  await expect(dialog(page).getByRole('status')).toContainText('Connected');
  configure('argocd-cm', { 'exec.enabled': null });
  await expect(end).toContainText('has closed: the terminal is off');
  tolerated.push(/\/terminal\?/);
  await button(page, 'New shell').click();
  await expect(end).toContainText('could not be opened: the terminal is off');
});
