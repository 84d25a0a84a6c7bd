import type { SessionGetUserInfoResponse, Settings } from '../../api/generated';

/** The issuer of the tokens that the server makes itself. */
const LOCAL_ISSUER = 'argocd';
const UNNAMED = 'single sign-on';

/** What to call single sign-on, if it is on. With several connectors, Dex lets the user choose. */
export function providerName({ oidcConfig, dexConfig }: Settings): string | undefined {
  if (oidcConfig) return oidcConfig.name || UNNAMED;
  if (!dexConfig) return undefined;
  const [first, ...others] = dexConfig.connectors ?? [];
  return (others.length === 0 && first?.name) || UNNAMED;
}

/** Whether the user came by single sign-on, and not by a password. */
export const isSignedOn = ({ iss }: SessionGetUserInfoResponse) => Boolean(iss) && iss !== LOCAL_ISSUER;
