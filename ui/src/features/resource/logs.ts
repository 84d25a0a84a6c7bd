import { listAt, textAt } from '../../domain/objects';

export const MOST_LINES = 10_000;

export interface LogLine {
  id: number;
  pod: string;
  time: string;
  text: string;
}

// eslint-disable-next-line no-control-regex -- A terminal's escape sequences begin with a control character.
export const withoutColours = (text: string) => text.replace(/\u001b\[[0-9;?]*[A-Za-z]/g, '');

/** Lines that hold the text or, after a `!`, do not. Case is ignored. */
export function filtered(lines: LogLine[], filter: string): LogLine[] {
  const isWanted = !filter.startsWith('!');
  const part = filter.slice(isWanted ? 0 : 1).toLowerCase();
  return part ? lines.filter(({ text }) => text.toLowerCase().includes(part) === isWanted) : lines;
}

/** The containers of a Pod or of a workload's template. The one to show first comes first. */
export function containersOf(manifest: unknown): string[] {
  const templates = [[], ['spec', 'template'], ['spec', 'jobTemplate', 'spec', 'template']];
  const names = templates.flatMap((pod) => {
    const all = ['containers', 'initContainers', 'ephemeralContainers']
      .flatMap((list) => listAt(manifest, [...pod, 'spec', list]))
      .map((container) => textAt(container, ['name']));
    const preferred = textAt(manifest, [...pod, 'metadata', 'annotations', 'kubectl.kubernetes.io/default-container']);
    return all.includes(preferred) ? [preferred, ...all] : all;
  });
  return [...new Set(names)];
}
