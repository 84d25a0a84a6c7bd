/** The address, if it is one that may become a link. */
export function webUrl(text: string): string | undefined {
  const trimmed = text.trim();
  return /^https?:\/\/\S+$/i.test(trimmed) && URL.canParse(trimmed) ? new URL(trimmed).href : undefined;
}

/** Where a link from the settings leads: to a page of this UI, or out of it. */
export type LinkTarget = { page: string } | { external: string };

const SAFE_ADDRESS = /^(https?:\/\/|mailto:|slack:|msteams:)/i;

/** An operator's template may leave spaces in the address, and may fill it with users' text. */
export function linkTarget(text: string): LinkTarget | undefined {
  // Browsers drop tabs and line ends from an address, which could join two slashes. Encoded, they stay.
  const address = text.trim().replace(/\s/g, encodeURIComponent);
  if (/^\/(?![/\\])/.test(address)) return { page: address };
  return SAFE_ADDRESS.test(address) && URL.canParse(address) ? { external: new URL(address).href } : undefined;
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
