import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import { Case, CONTROL_PLANE, deployment, IN_CLUSTER, note, patch } from './support/cluster.js';
import { button, checkPage, dialog, expect, field, link, node, openTab, region, test } from './support/test.js';

const unfold = (page, title) => page.locator('summary', { hasText: title }).click();

async function addEntry(page, noun, texts) {
  await button(page, `Add ${noun}`).click();
  const entry = page.getByRole('group', { name: `${noun} 1`, exact: true });
  for (const [label, text] of Object.entries(texts)) await field(entry, label).fill(text);
}

async function begin(page, app) {
  await page.goto('new');
  const texts = {
    'Application name': app.name,
    'Repository URL': app.repoURL,
    Path: 'deploy',
    Revision: 'main',
    Namespace: app.name,
  };
  for (const [label, text] of Object.entries(texts)) await field(page, label).fill(text);
  await field(page, 'Auto-sync').check();
  await unfold(page, 'Sync options');
  await field(page, 'Create the namespace').check();
}

test('the form creates an Application with every field that it shows', async ({ page }) => {
  const app = new Case('form');
  const jsonnet =
    "function(who) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'made' }, data: { value: std.extVar('word') + who } }";
  app.commit({
    'inner/web.yaml': JSON.stringify(deployment('web')),
    'made.jsonnet': jsonnet,
    'draft.yaml': JSON.stringify(note('draft', '')),
  });
  await begin(page, app);
  for (const label of ['Recurse', 'Prune', 'Self-heal', 'Allow empty', 'Prune last']) await field(page, label).check();
  await field(page, 'Include').fill('{*.yaml,*.jsonnet}');
  await field(page, 'Exclude').fill('draft.yaml');
  await field(page, 'Deletion finalizer').selectOption('Its objects are deleted');
  await field(page, 'Prune propagation').selectOption('Background');
  for (const title of ['Jsonnet', 'Retry', 'Ignored differences', 'Info', 'Labels and annotations'])
    await unfold(page, title);
  await addEntry(page, 'external variable', { Name: 'word', Value: 'hello ' });
  await addEntry(page, 'top-level argument', { Name: 'who', Value: 'world' });
  await field(page, 'Retry limit').pressSequentially('-1');
  await field(page, 'First pause').fill('10s');
  await addEntry(page, 'ignored difference', { Group: 'apps', Kind: 'Deployment', 'JSON pointers': '/spec/replicas' });
  await addEntry(page, 'info', { Name: 'Runbook', Value: 'https://wiki.example.com/shop' });
  await addEntry(page, 'label', { Key: 'live', Value: 'yes' });
  const written = parse(await field(page, 'YAML').inputValue(), { version: '1.1' });
  await checkPage(page, 'create-end');
  await page.evaluate(() => scrollTo(0, 0));
  await checkPage(page, 'create');

  await button(page, 'Create').click();
  await expect(node(page, 'Pod', 'web')).toContainText('Healthy');
  await expect(link(page, 'Runbook')).toHaveAttribute('href', 'https://wiki.example.com/shop');
  expect(app.live('configmap', 'made').data.value).toBe('hello world');
  expect(app.live('configmap', 'draft')).toBeNull();
  expect(app.stored()).toMatchObject(written);
  expect(written).toMatchObject({
    metadata: { labels: { live: 'yes' }, finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    spec: {
      destination: { server: IN_CLUSTER, namespace: app.name },
      syncPolicy: {
        automated: { prune: true, selfHeal: true, allowEmpty: true },
        syncOptions: ['CreateNamespace=true', 'PruneLast=true', 'PrunePropagationPolicy=background'],
        retry: { limit: -1, backoff: { duration: '10s' } },
      },
      ignoreDifferences: [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/replicas'] }],
    },
  });
});

test('the Helm fields reach the chart', async ({ page }) => {
  const app = new Case('helm');
  app.commit({
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
    'values.yaml': '# How it is reached.\na: default\nd: {example.com/port: 80}\nzones: [north]',
    'values-live.yaml': 'a: file',
    'templates/note.yaml': JSON.stringify(
      note('{{ .Release.Name }}', '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ values .Values.d }}'),
    ),
  });
  await begin(page, app);
  await button(page, 'Helm').click();
  await field(page, 'Release name').fill('release');
  await button(page, "Read the chart's values").click();
  await expect(field(page, 'a')).toHaveAccessibleDescription('Default: default');
  await field(page, 'values-live.yaml').check();
  await expect(field(page, 'Value files')).toHaveValue('values-live.yaml');
  await button(page, 'Read the chart again').click();
  await expect(field(page, 'a')).toHaveAccessibleDescription('Default: file');
  await expect(field(page, 'zones[0]')).toBeDisabled();
  await field(page, 'Values').fill('b: inline\n');
  await addEntry(page, 'parameter', { Name: 'c', Value: 'parameter' });
  await field(page, 'd.example\\.com/port').fill('8080');
  await checkPage(page, 'create-helm');
  await button(page, 'Create').click();
  await expect.poll(() => app.live('configmap', 'release')?.data.value).toBe('file inline parameter [8080]');
});

test('a chart of a Helm repository is deployed by its name and version', async ({ page }, testInfo) => {
  const [app, directory] = [new Case('chart'), testInfo.outputPath()];
  mkdirSync(join(directory, 'shop/templates'), { recursive: true });
  writeFileSync(join(directory, 'shop/Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.2.3');
  writeFileSync(join(directory, 'shop/templates/note.yaml'), JSON.stringify(note('chart', '{{ .Chart.Version }}')));
  execFileSync('helm', ['package', 'shop'], { cwd: directory });
  execFileSync('helm', ['repo', 'index', '.'], { cwd: directory });
  const files = new Map(['index.yaml', 'shop-1.2.3.tgz'].map((name) => [name, readFileSync(join(directory, name))]));
  const server = createServer((request, response) => response.end(files.get(basename(request.url))));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  await begin(page, app);
  await field(page, 'Repository URL').fill(`http://127.0.0.1:${server.address().port}`);
  await page.getByRole('combobox', { name: 'Read' }).selectOption('chart');
  await field(page, 'Chart').fill('shop');
  await field(page, 'Chart version').fill('1.2.*');
  await button(page, 'Create').click();
  await expect.poll(() => app.live('configmap', 'chart')?.data.value).toBe('1.2.3');
  server.close();
});

test('the Kustomize fields reach the build, and a refusal keeps the form', async ({ page, tolerated }) => {
  const app = new Case('kustomize');
  app.commit({ 'kustomization.yaml': 'resources: [web.yaml]', 'web.yaml': JSON.stringify(deployment('web')) });
  await begin(page, app);
  await button(page, 'Kustomize').click();
  await field(page, 'Name prefix').fill('blue-');
  await field(page, 'Images').fill('registry.example.com/web:2.0');
  await addEntry(page, 'replica count', { Workload: 'web', Count: '2' });

  tolerated.push(/status of 400/);
  await field(page, 'Path').fill('nowhere');
  await button(page, 'Create').click();
  await expect(page.getByRole('alert')).toContainText('nowhere');
  await field(page, 'Path').fill('deploy');
  await button(page, 'Create').click();
  const spec = { replicas: 2, template: { spec: { containers: [{ image: 'registry.example.com/web:2.0' }] } } };
  await expect.poll(() => app.live('deployment', 'blue-web')?.spec).toMatchObject(spec);
});

test('the form follows the YAML, and an edit keeps what others changed meanwhile', async ({ page }) => {
  const app = new Case('edit');
  app.commit([note('motto', 'one')]);
  await app.create();
  await page.goto(app.path);
  await link(page, 'Edit').click();
  const yaml = field(page, 'YAML');
  const text = await yaml.inputValue();

  await yaml.fill(`${text}  broken: [`);
  await expect(page.getByRole('alert')).toContainText('line');
  await expect(field(page, 'Revision')).toBeDisabled();
  await expect(button(page, 'Save')).toBeDisabled();

  await yaml.fill(
    `${text.replace('targetRevision: main', 'targetRevision: HEAD # the default branch')}  revisionHistoryLimt: 3\n`,
  );
  await expect(field(page, 'Revision')).toHaveValue('HEAD');
  await field(page, 'Auto-sync').check();
  await expect(yaml).toHaveValue(/# the default branch[^]*automated: \{\}/);

  patch('application', CONTROL_PLANE, app.name, { metadata: { labels: { added: 'meanwhile' } } });
  await button(page, 'Save').click();
  await expect(page.getByText('spec.revisionHistoryLimt')).toBeVisible();
  await expect(region(page, 'Status')).toContainText('HEAD · auto-sync');
  expect(app.stored().metadata.labels).toEqual({ added: 'meanwhile' });
});

test('an Application gets a second source, and each has its own revision in a sync', async ({ page }) => {
  const [app, other] = [new Case('many'), new Case('second')];
  app.commit([note('first', 'one')], 'Begin the first');
  const earlier = other.commit([note('second', 'one')], 'Begin the second');
  other.commit([note('second', 'two')]);
  await app.create();
  await page.goto(`${app.path}/edit`);
  await button(page, 'Add another source').click();
  await field(page, 'Repository URL').last().fill(other.repoURL);
  await field(page, 'Path').last().fill('deploy');
  await button(page, 'Save').click();

  await button(page, 'Sync').click();
  await field(page, `Revision of ${other.name} / deploy`).fill(earlier);
  await button(dialog(page), 'Sync').click();
  await expect.poll(() => app.live('configmap', 'second')?.data.value).toBe('one');
  await openTab(page, 'Operation');
  await expect(page.getByRole('list', { name: 'Timeline' })).toContainText(/wave 0.*first.*second/);
  await openTab(page, 'History');
  await expect(page.getByRole('table', { name: 'History' })).toContainText(/Begin the first.*Begin the second/);
});
