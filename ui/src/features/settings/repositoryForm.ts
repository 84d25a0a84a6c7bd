import type { RepoCreds, Repository } from '../../api/generated';

export type Login = 'keep' | 'none' | 'password' | 'ssh' | 'github';

export interface LoginTexts {
  login: string;
  username: string;
  password: string;
  key: string;
  app: string;
  installation: string;
  enterprise: string;
}

type Fields = Partial<Repository & RepoCreds>;

const NO_LOGIN = {
  username: '',
  password: '',
  bearerToken: '',
  sshPrivateKey: '',
  githubAppPrivateKey: '',
  githubAppID: 0,
  githubAppInstallationID: 0,
  githubAppEnterpriseBaseUrl: '',
  gcpServiceAccountKey: '',
  useAzureWorkloadIdentity: false,
};

/** The fields that the chosen login sets. It clears those of any other kind, which might otherwise be used in its place. */
export function loginFields({ login, username, password, key, app, installation, enterprise }: LoginTexts): Fields {
  switch (login as Login) {
    case 'keep':
      return {};
    case 'none':
      return { ...NO_LOGIN, tlsClientCertData: '', tlsClientCertKey: '' };
    case 'password':
      return { ...NO_LOGIN, username: username.trim() || undefined, password };
    case 'ssh':
      return { ...NO_LOGIN, sshPrivateKey: key };
    case 'github':
      return {
        ...NO_LOGIN,
        githubAppPrivateKey: key,
        githubAppID: Number(app),
        githubAppInstallationID: Number(installation),
        githubAppEnterpriseBaseUrl: enterprise.trim(),
      };
  }
}

/** Those of `after` that differ, so that a save leaves alone what was not touched. */
export function changedFields<T extends object>(before: T, after: T): Partial<T> {
  return Object.fromEntries(Object.entries(after).filter(([key, value]) => value !== before[key as keyof T])) as T;
}

export const namesOf = (fields: object) =>
  Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : name));
