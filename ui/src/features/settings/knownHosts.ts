export interface HostKey {
  host: string;
  type: string;
  key: string;
}

/** The keys in the output of `ssh-keyscan`, or in lines of a `known_hosts` file. */
export function parseKnownHosts(text: string): HostKey[] {
  const keys = text.split('\n').flatMap((line, index) => {
    const [host, type, key] = line.trim().split(/\s+/);
    if (!host || host.startsWith('#')) return [];
    if (!type || !key || host.startsWith('@')) throw new Error(`Line ${index + 1} is not HOST TYPE KEY.`);
    return { host, type, key };
  });
  if (keys.length === 0) throw new Error('There is no key, only comments.');
  return keys;
}
