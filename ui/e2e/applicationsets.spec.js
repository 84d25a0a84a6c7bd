import { apply, Case, CONTROL_PLANE, get, IN_CLUSTER, kubectl, note, patch } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, region, test } from './support/test.js';

const FINALIZERS = ['resources-finalizer.argocd.argoproj.io'];

const listOf = (...stages) => [{ list: { elements: stages.map((stage) => ({ stage })) } }];

test('a preview says all that a save does, and the save keeps what others changed', async ({ page, tolerated }) => {
  tolerated.push(/status of 40[09]/);
  const app = new Case('set');
  const { name } = app;
  app.commit([note('motto', 'one')]);
  apply({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { name, namespace: CONTROL_PLANE },
    spec: { sourceRepos: ['*'], destinations: [{ server: IN_CLUSTER, namespace: '*-test' }] },
  });
  apply(app.manifest({ project: name, metadata: { name: `${name}-test` } }));
  const destination = { server: IN_CLUSTER, namespace: `${name}-{{stage}}` };
  const template = { metadata: { name: `${name}-{{stage}}` }, spec: app.manifest({ project: name, destination }).spec };
  async function preview(labels, generators, more = {}) {
    const manifest = { metadata: { name, namespace: CONTROL_PLANE, labels }, spec: { generators, template }, ...more };
    await field(page, 'YAML').fill(
      JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', ...manifest }),
    );
    await button(page, 'Preview').click();
  }
  await page.goto('settings/applicationsets');
  await button(page, 'New ApplicationSet').click();
  await preview({}, [{ ...listOf('test')[0], selektor: 'a' }], { syncPolicy: { applicationsSync: 'create-only' } });
  await expect(dialog(page).getByRole('alert')).toContainText(
    'spec.generators.0.selektor, syncPolicy.applicationsSync',
  );
  await expect(button(page, 'Create')).toBeDisabled();
  await preview({ kept: 'a', removed: 'b' }, listOf('test', 'live'));
  await expect(dialog(page)).toContainText(`It takes over 1 Application made elsewhere${name}-test`);
  await expect(dialog(page)).toContainText(`The project will refuse to sync 1 Application${name}-live`);
  await checkPage(page, 'applicationset-new');
  await button(page, 'Create').click();
  await expect(page.getByRole('row', { name })).toContainText('Ready');
  await checkPage(page, 'applicationsets');

  await link(page, name).click();
  await expect(link(page, `${name}-live`)).toBeVisible();
  await checkPage(page, 'applicationset');
  await button(page, 'Edit').click();
  await preview({ kept: 'a' }, listOf('test'));
  await expect(dialog(page)).toContainText(`It deletes 1 Application, objects included${name}-live`);
  // The project refuses that Application, so nobody can say what its finalizer would delete.
  await expect(button(page, 'Save')).toBeDisabled();
  patch('appproject', CONTROL_PLANE, name, { spec: { destinations: [{ server: IN_CLUSTER, namespace: '*' }] } });
  await expect(async () => {
    await button(page, 'Preview again').click();
    await expect(button(page, 'Save')).toBeEnabled({ timeout: 5000 });
  }).toPass();
  patch('applicationset', CONTROL_PLANE, name, { spec: { preservedFields: { labels: ['theirs'] } } });
  await button(page, 'Save').click();
  await expect(dialog(page).getByRole('alert')).toContainText('the plan has changed');
  await button(page, 'Save').click();
  await expect(link(page, `${name}-live`)).toBeHidden();
  const { metadata, spec } = get('applicationset', CONTROL_PLANE, name);
  expect([metadata.labels, spec.preservedFields]).toEqual([{ kept: 'a' }, { labels: ['theirs'] }]);
});

test('the deletion of an ApplicationSet shows what goes, and is refused if stale or denied', async ({
  page,
  tolerated,
}) => {
  tolerated.push(/status of (409|500)/);
  const app = new Case('doomed');
  const { name } = app;
  app.commit([note('motto', 'one')]);
  const template = {
    metadata: { name, labels: { case: name }, finalizers: FINALIZERS },
    spec: app.manifest({ automated: {} }).spec,
  };
  const rules = [
    { name: 'keep-notes', stage: 'Change', when: "verb == 'delete'", action: 'Deny', message: 'precious' },
  ];
  const metadata = { name, namespace: CONTROL_PLANE };
  apply(
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'ApplicationSet',
      metadata,
      spec: {
        generators: listOf('one'),
        template,
        syncPolicy: { preserveResourcesOnDeletion: true, applicationsSync: 'create-only' },
      },
    },
    {
      apiVersion: 'windlass.dev/v1alpha1',
      kind: 'ChangePolicy',
      metadata,
      spec: { match: { applicationSelector: { matchLabels: { case: name } } }, rules },
    },
  );
  await app.deployed();
  await expect.poll(() => get('changepolicy', CONTROL_PLANE, name).status?.observedGeneration).toBe(1);
  const confirm = button(dialog(page), 'Delete');
  async function open() {
    await page.goto(`settings/applicationsets/${name}`);
    await button(page, 'Delete').click();
    await field(page, `Type ${name} to confirm`).fill(name);
  }
  await page.route('**/deletion-plan*', (route) => route.fulfill({ status: 500, json: { message: 'no plan' } }), {
    times: 1,
  });
  await open();
  await expect(dialog(page).getByRole('alert')).toContainText('no plan');
  await expect(confirm).toBeDisabled();
  await button(page, 'Try again').click();
  await expect(dialog(page)).toContainText('A policy denies the deletion of 1 Application');
  await expect(confirm).toBeDisabled();
  expect((await page.request.delete(`api/v1/applicationsets/${name}`)).status()).toBe(403);

  kubectl(['delete', 'changepolicy', name, '-n', CONTROL_PLANE]);
  const planned = async () => (await page.request.get(`api/v1/applicationsets/${name}/deletion-plan`)).json();
  await expect.poll(async () => (await planned()).applications[0].denied).toBe(false);
  // Under create-only, only a finalizer of its own lets the Applications outlive it.
  patch('applicationset', CONTROL_PLANE, name, { metadata: { finalizers: FINALIZERS } });
  expect((await planned()).applications[0].verb).toBe('release');
  patch('applicationset', CONTROL_PLANE, name, { metadata: { finalizers: null } });
  await open();
  await expect(dialog(page)).toContainText('It deletes 1 Application, objects included');
  await expect(region(page, `Deletion of ${name}`)).toContainText('1 to delete');
  app.commit([note('motto', 'one'), note('late', 'one')]);
  await app.refresh();
  await app.deployed();
  await confirm.click();
  await expect(dialog(page).getByRole('alert')).toContainText('the plan has changed');
  await expect(region(page, `Deletion of ${name}`)).toContainText('2 to delete');
  await checkPage(page, 'applicationset-delete');
  await confirm.click();
  await expect(page).toHaveURL(/applicationsets$/);
  await expect.poll(() => app.live('configmap', 'late')).toBeNull();
});
