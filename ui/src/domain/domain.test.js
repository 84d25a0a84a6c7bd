import { expect, test } from 'vitest';
import { returnUrl } from '../features/session/returnUrl';
import { changesBetween, droppedFields, mergePatch, refuseConflicts, withChanges } from './changes';
import { commitUrl, linkTarget, titledUrl, webUrl } from './links';
import { withOption, withSwitch } from './syncOptions';
import { duration, relativeTime } from './words';

test('a link from the settings leads to a page of the UI, the web, mail or a chat, or nowhere', () => {
  expect(linkTarget(' https://logs.example.com/?q=a b ')).toEqual({ external: 'https://logs.example.com/?q=a%20b' });
  for (const url of ['mailto:team@example.com', 'slack://channel?id=C1'])
    expect(linkTarget(url)).toEqual({ external: url });
  expect(linkTarget('/applications?proj=shop')).toEqual({ page: '/applications?proj=shop' });
  expect(linkTarget('/\t/example.com')).toEqual({ page: '/%09/example.com' });
  for (const text of [
    '',
    'javascript:void(0)',
    'java\nscript:void(0)',
    'data:text/plain,x',
    'file:///a',
    '//example.com',
    '/\\example.com',
    'https://',
    'example.com',
  ])
    expect(linkTarget(text), text).toBeUndefined();
});

test('only http(s) addresses become links', () => {
  expect(webUrl(' HTTPS://example.com/a ')).toBe('https://example.com/a');
  for (const text of [
    'javascript:void(0)',
    'data:text/plain,x',
    '//example.com',
    '/local',
    'ftp://example.com',
    'https://',
    'see https://example.com',
  ]) {
    expect(webUrl(text), text).toBeUndefined();
  }
  expect(titledUrl('Shop|https://example.com')).toEqual({ title: 'Shop', url: 'https://example.com' });
  expect(titledUrl('https://example.com/a|b').url).toBe('https://example.com/a|b');
});

test("a commit's page is known on the large hosts, and carries no login", () => {
  for (const repository of [
    'git@github.com:shop/web.git',
    'https://user:secret@github.com/shop/web/',
    'ssh://git@github.com:22/shop/web',
  ]) {
    expect(commitUrl(repository, 'abc')).toBe('https://github.com/shop/web/commit/abc');
  }
  expect(commitUrl('https://git.example.com/shop.git', 'abc')).toBeUndefined();
});

test("a login returns only to the UI's own pages", () => {
  const base = 'https://example.com/cd/';
  expect(returnUrl(`${base}approvals?a=b`, base)).toBe(`${base}approvals?a=b`);
  for (const asked of [
    null,
    '//other.example/cd/',
    '/other',
    `${base}../other`,
    'javascript:void(0)',
    `${base}login`,
    `${base}auth/logout`,
  ]) {
    expect(returnUrl(asked, base), asked).toBe(`${base}applications`);
  }
});

test('an edit is repeated on the object as it has become', () => {
  const changes = changesBetween(
    { spec: { a: 1, b: 1, list: [1] } },
    { spec: { a: 2, list: [1], values: { off: null } } },
  );
  expect(withChanges({ spec: { a: 1, b: 1, list: [1, 2] }, status: 1 }, changes)).toEqual({
    spec: { a: 2, list: [1, 2], values: { off: null } },
    status: 1,
  });
  expect(mergePatch(changes)).toEqual({ spec: { a: 2, b: null, values: { off: null } } });
});

test("an edit does not overwrite another's change of the same field", () => {
  const original = { spec: { a: 1, list: [1] } };
  const changes = changesBetween(original, { spec: { a: 1, list: [1, 2] } });
  expect(() => refuseConflicts(original, { spec: { a: 2, list: [1] } }, changes)).not.toThrow();
  expect(() => refuseConflicts(original, { spec: { a: 1, list: [] } }, changes)).toThrow(/spec\.list/);
});

test('a field counts as dropped only if it had a value', () => {
  expect(
    droppedFields(
      { typo: { prune: true }, off: false, blank: '', list: [{ kept: 1, lost: 1 }] },
      { list: [{ kept: 1 }] },
    ),
  ).toEqual(['typo.prune', 'list.0.lost']);
});

test('setting a sync option leaves the others, known or not', () => {
  expect(withOption(['Prune=false', 'PruneLast=true', 'Own=1'], 'Prune', 'confirm')).toEqual([
    'PruneLast=true',
    'Own=1',
    'Prune=confirm',
  ]);
  expect(withSwitch(['Validate=true'], 'Validate=false', true)).toEqual(['Validate=false']);
  expect(withSwitch(['Validate=false'], 'Validate=false', false)).toEqual([]);
});

test('times are told in their largest unit', () => {
  expect([-59, -61, -7300, 200_000].map((seconds) => relativeTime(seconds * 1000, 0))).toEqual([
    'just now',
    '1 min ago',
    '2 h ago',
    'in 2 d',
  ]);
  expect([900, 61_000, 3_720_000].map(duration)).toEqual(['1 s', '1 min 1 s', '1 h 2 min']);
});
