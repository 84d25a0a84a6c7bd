/** The address, if it is one that may become a link. */
export function webUrl(text: string): string | undefined {
  const trimmed = text.trim();
  return /^https?:\/\/\S+$/i.test(trimmed) && URL.canParse(trimmed) ? new URL(trimmed).href : undefined;
}

/** An external URL may carry a title, as `TITLE|URL`. */
export function titledUrl(text: string): { title: string; url: string } {
  const bar = webUrl(text) ? -1 : text.indexOf('|');
  return bar > 0
    ? { title: text.slice(0, bar), url: text.slice(bar + 1) }
    : { title: text.replace(/^https?:\/\/|\/$/g, ''), url: text };
}

const COMMIT_PATHS = new Map([
  ['github.com', 'commit'],
  ['gitlab.com', '-/commit'],
  ['bitbucket.org', 'commits'],
  ['codeberg.org', 'commit'],
]);

/** A commit's page, on the hosts whose layout is known. */
export function commitUrl(repository: string, commit: string): string | undefined {
  const [, host = '', path] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+(?=\/))?[/:](.+?)(?:\.git)?\/?$/.exec(repository) ?? [];
  const middle = COMMIT_PATHS.get(host);
  return middle && `https://${host}/${path}/${middle}/${commit}`;
}
