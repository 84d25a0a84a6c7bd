import { apply, Case, deployment, note, unique } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, node, region, test } from './support/test.js';

test('the list filters by its address, follows changes, and syncs a selection', async ({ page }) => {
  const prefix = unique('fleet');
  const [sound, broken, waiting] = ['sound', 'broken', 'waiting'].map((name) => new Case(`${prefix}-${name}`));
  sound.commit([deployment('web')]);
  broken.commit([deployment('web', 'crashing')]);
  waiting.commit([note('motto', 'one')]);
  await Promise.all([
    sound.create({ automated: {} }),
    broken.create({ automated: {} }),
    waiting.create({ destination: { name: 'in-cluster', namespace: waiting.name } }),
  ]);

  await page.goto('applications');
  await expect(field(page, 'Search by name')).toBeVisible();
  await page.keyboard.press('/');
  await page.keyboard.type(prefix);
  await expect(page).toHaveURL(new RegExp(`search=${prefix}`));
  await expect(page.getByText('3 matches')).toBeVisible();
  await expect(page.getByRole('listitem').filter({ hasText: sound.name })).toContainText('Healthy');
  await expect(page.getByRole('checkbox', { name: /^in-cluster/ })).toHaveAccessibleName('in-cluster 3');
  await button(page, `Favourite ${sound.name}`).click();
  await checkPage(page, 'applications-tiles');
  await button(page, 'Favourites').click();
  await page.reload();
  await expect(page.getByRole('list', { name: 'Applications' }).getByRole('link')).toHaveText([sound.name]);
  await button(page, `Favourite ${sound.name}`).click();
  await expect(page.getByText('No Application matches')).toBeVisible();
  await button(page, 'Favourites').click();

  await button(page, 'Table').click();
  await expect(page.getByRole('row', { name: waiting.name }).getByRole('cell')).toContainText([
    'OutOfSync',
    'Missing',
    'Never synced',
  ]);
  await field(page, `Select ${waiting.name}`).check();
  await field(page, `Select ${sound.name}`).check();
  await page.setViewportSize({ width: 1280, height: 800 });
  expect((await page.getByRole('columnheader', { name: 'Project' }).boundingBox()).width).toBeGreaterThan(120);
  await checkPage(page, 'applications-table');

  await page.getByRole('checkbox', { name: /^OutOfSync/ }).check();
  await expect(region(page, 'Selection')).toContainText('1 selected');
  await page.reload();
  await expect(page.getByText('1 match')).toBeVisible();
  await expect(link(page, sound.name)).toBeHidden();

  await field(page, `Select ${waiting.name}`).check();
  await button(region(page, 'Selection'), 'Refresh').click();
  await button(dialog(page), 'Refresh').click();
  await expect(dialog(page)).toContainText('Refreshed 1 of 1');
  await button(dialog(page), 'Done').click();

  await button(region(page, 'Selection'), 'Sync').click();
  await field(dialog(page), 'Prune').check();
  await expect(dialog(page)).toContainText('0 objects to delete');
  await checkPage(page, 'applications-bulk');
  await button(dialog(page), 'Sync').click();
  await button(dialog(page), 'Done').click();
  await expect(page.getByText('No Application matches')).toBeVisible();
  await expect(region(page, 'Selection')).toBeHidden();
  expect(waiting.live('configmap', 'motto').data.value).toBe('one');

  // With large text the objects are a list at first, and the graph's boxes have room for what they hold.
  await page.goto(sound.path);
  await expect(node(page, 'Pod')).toBeInViewport({ ratio: 1 });
  await page.evaluate(() => (document.documentElement.style.fontSize = '24px'));
  await expect(page.getByRole('list', { name: 'Resources' })).toContainText('Pod');
  await button(page, 'Graph').click();
  expect(await node(page, 'Pod').evaluate((box) => box.scrollHeight - box.clientHeight)).toBe(0);
});

test('a long list draws only what is in view, and reads pages as it scrolls', async ({ page }) => {
  const model = new Case('long');
  const name = (index) => `${model.name}-${String(index).padStart(3, '0')}`;
  const annotations = { 'argocd.argoproj.io/skip-reconcile': 'true' };
  apply(...Array.from({ length: 260 }, (_, index) => model.manifest({ metadata: { name: name(index), annotations } })));

  await page.goto(`applications?search=${model.name}&view=list`);
  await expect(page.getByText('260 matches')).toBeVisible();
  expect(await page.getByRole('row').count()).toBeLessThan(50);
  await page.keyboard.press('End');
  await expect(link(page, name(259))).toBeInViewport();
  await link(page, name(259)).click();
  await expect(region(page, 'Status')).toBeInViewport();
  await page.goBack();
  await expect(link(page, name(259))).toBeInViewport();

  await button(page, 'Name').click();

  await field(page, `Select ${name(259)}`).check();
  await button(page, 'Select all 260').click();
  await expect(region(page, 'Selection')).toContainText('260 selected');
});
