import { expect, test } from 'vitest';
import { isSignedOn, providerName } from './signOn';

test('the login button names the provider, or the only connector of Dex', () => {
  const dex = (...names) => ({ dexConfig: { connectors: names.map((name) => ({ name })) } });
  expect(providerName({})).toBeUndefined();
  expect(providerName({ oidcConfig: { name: 'Okta' }, ...dex('GitHub') })).toBe('Okta');
  expect(providerName(dex('GitHub'))).toBe('GitHub');
  for (const settings of [{ oidcConfig: {} }, { dexConfig: {} }, dex(''), dex('GitHub', 'LDAP')])
    expect(providerName(settings)).toBe('single sign-on');
});

test('any issuer but the server itself means single sign-on', () => {
  expect([{}, { iss: 'argocd' }, { iss: 'https://cd.example.com/api/dex' }].map(isSignedOn)).toEqual([
    false,
    false,
    true,
  ]);
});
