import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from '@playwright/test';

export const CONTROL_PLANE = process.env.E2E_NAMESPACE;
export const IN_CLUSTER = 'https://kubernetes.default.svc';

export const unique = (name) => `${name}-${randomBytes(2).toString('hex')}`;

export const kubectl = (args, input) => execFileSync('kubectl', args, { input, encoding: 'utf8', stdio: 'pipe' });

export const apply = (...items) =>
  kubectl(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

export function get(kind, namespace, name) {
  return JSON.parse(kubectl(['get', kind, name, '-n', namespace, '--ignore-not-found', '-o', 'json']) || 'null');
}

export function patch(kind, namespace, name, change, manager = 'kubectl-patch') {
  kubectl([
    'patch',
    kind,
    name,
    '-n',
    namespace,
    '--type=merge',
    `--field-manager=${manager}`,
    '-p',
    JSON.stringify(change),
  ]);
}

export const configure = (name, data) => patch('configmap', CONTROL_PLANE, name, { data });

export const note = (name, value, annotations) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations },
  data: { value },
});

/** The image's tag tells the stand-in for the kubelet how the Pods fare. */
export function deployment(name, tag = '1.0', annotations) {
  const labels = { app: name };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name, image: `registry.example.com/${name}:${tag}` }] },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, annotations },
    spec: { replicas: 1, selector: { matchLabels: labels }, template },
  };
}

export function hook(name, phase) {
  const spec = { restartPolicy: 'Never', containers: [{ name, image: `registry.example.com/${name}:1.0` }] };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, annotations: { 'argocd.argoproj.io/hook': phase } },
    spec: { template: { spec } },
  };
}

/** A repository, a namespace and an Application that share one name. */
export class Case {
  constructor(name) {
    this.name = unique(name);
    this.directory = join(process.env.E2E_GIT_DIR, this.name);
    this.repoURL = `${process.env.E2E_GIT_URL}/${this.name}`;
    this.path = `applications/${CONTROL_PLANE}/${this.name}`;
    execFileSync('git', ['init', '-q', '-b', 'main', this.directory]);
  }

  /** Makes these objects, or these files by name, all that the directory `deploy` holds. */
  commit(content, message = 'Change the manifests', author = 'Test Author') {
    const files = Array.isArray(content)
      ? { 'all.yaml': content.map((object) => JSON.stringify(object)).join('\n---\n') }
      : content;
    rmSync(join(this.directory, 'deploy'), { recursive: true, force: true });
    for (const [name, text] of Object.entries(files)) {
      const file = join(this.directory, 'deploy', name);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
    const git = (...args) =>
      execFileSync('git', ['-c', `user.name=${author}`, '-c', 'user.email=author@example.com', ...args], {
        cwd: this.directory,
        encoding: 'utf8',
      });
    git('add', '-A');
    git('commit', '-q', '--no-gpg-sign', '-m', message);
    return (this.revision = git('rev-parse', 'HEAD').trim());
  }

  manifest({ automated, metadata, ...spec } = {}) {
    return {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: this.name, namespace: CONTROL_PLANE, ...metadata },
      spec: {
        project: 'default',
        source: { repoURL: this.repoURL, targetRevision: 'main', path: 'deploy' },
        destination: { server: IN_CLUSTER, namespace: this.name },
        syncPolicy: { automated, syncOptions: ['CreateNamespace=true'] },
        ...spec,
      },
    };
  }

  async create(options) {
    apply(this.manifest(options));
    await this.until(({ status }) => status?.sync?.revision === this.revision);
  }

  /** Syncs the newest commit, with prune. */
  startSync() {
    const sync = { revision: this.revision, prune: true, syncOptions: ['CreateNamespace=true'] };
    patch('application', CONTROL_PLANE, this.name, { operation: { sync, initiatedBy: { username: 'pipeline' } } });
  }

  async sync() {
    this.startSync();
    await this.deployed();
  }

  deployed() {
    return this.until(({ operation, status }) => !operation && status?.history?.at(-1).revision === this.revision);
  }

  async refresh() {
    patch('application', CONTROL_PLANE, this.name, {
      metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } },
    });
    await this.until(({ status }) => status.sync.revision === this.revision);
  }

  stored() {
    return get('application', CONTROL_PLANE, this.name);
  }

  live(kind, name) {
    return get(kind, this.name, name);
  }

  async until(holds) {
    await expect.poll(() => Boolean(holds(this.stored() ?? {})), `${this.name}: ${holds}`).toBe(true);
  }
}
