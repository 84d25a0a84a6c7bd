import { expect, test } from 'vitest';
import { badgeSnippets } from './badge';

const app = { name: 'shop', appNamespace: 'team' };
const path = 'api/badge?name=shop&namespace=team&revision=true&showAppName=true';
const base = 'https://localhost:8080/cd/';

test("a badge is under its own root, the installation's address or the page's, in that order", () => {
  const url = 'https://cd.example.com/cd';
  expect(badgeSnippets(app, {}, base).url).toBe(base + path);
  expect(badgeSnippets(app, { url, statusBadgeRootUrl: 'not an address' }, base).url).toBe(`${url}/${path}`);
  expect(badgeSnippets(app, { url, statusBadgeRootUrl: 'https://badges.example.com/(a)' }, base).markdown).toBe(
    `[![Status of shop](https://badges.example.com/%28a%29/${path})](${url}/applications/team/shop)`,
  );
});
