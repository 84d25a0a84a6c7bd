import type { Settings } from '../../api/generated';
import { pathOf, type AppRef } from '../../domain/application';
import { webUrl } from '../../domain/links';

/** Relative to the server's root. */
export function badgePath({ name, appNamespace }: AppRef): string {
  const query = { name, ...(appNamespace && { namespace: appNamespace }), revision: 'true', showAppName: 'true' };
  return `api/badge?${new URLSearchParams(query)}`;
}

/** A parenthesis would end a Markdown link. */
const asRoot = (url: string) => url.replace(/\/*$/, '/').replaceAll('(', '%28').replaceAll(')', '%29');

/** What to paste elsewhere. The settings' addresses come first, since the browser's may be a forwarded port. */
export function badgeSnippets(app: AppRef, { url = '', statusBadgeRootUrl = '' }: Settings, base: string) {
  const site = webUrl(url) ?? base;
  const image = asRoot(webUrl(statusBadgeRootUrl) ?? site) + badgePath(app);
  return { url: image, markdown: `[![Status of ${app.name}](${image})](${asRoot(site)}${pathOf(app).slice(1)})` };
}
