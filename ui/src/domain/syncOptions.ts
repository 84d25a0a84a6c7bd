export interface Switch {
  option: string;
  label: string;
  hint: string;
}

/** The options that are off unless they are listed. */
export const SWITCHES: Switch[] = [
  { option: 'CreateNamespace=true', label: 'Create the namespace', hint: 'If the destination namespace is missing.' },
  { option: 'ServerSideApply=true', label: 'Server-side apply', hint: 'The API server merges the fields.' },
  {
    option: 'ApplyOutOfSyncOnly=true',
    label: 'Apply out-of-sync objects only',
    hint: 'The health of the others is not waited for.',
  },
  { option: 'PruneLast=true', label: 'Prune last', hint: 'After all other waves are Healthy.' },
  {
    option: 'RespectIgnoreDifferences=true',
    label: 'Respect ignored differences',
    hint: 'Ignored fields keep their live values.',
  },
  {
    option: 'FailOnSharedResource=true',
    label: 'Fail on shared objects',
    hint: 'If one belongs to another Application.',
  },
  { option: 'Validate=false', label: 'Skip schema validation', hint: 'Unknown fields are dropped without a word.' },
  {
    option: 'SkipDryRunOnMissingResource=true',
    label: 'Allow unknown kinds',
    hint: 'Start although a kind is not served yet.',
  },
  {
    option: 'ClientSideApplyMigration=false',
    label: 'Skip client-side apply migration',
    hint: 'Earlier appliers keep their fields.',
  },
  { option: 'Replace=true', label: 'Replace objects', hint: 'Writes whole objects, dropping what others added.' },
  { option: 'Force=true', label: 'Recreate on immutable changes', hint: 'Deletes and creates such an object.' },
];

export interface Choice {
  name: string;
  label: string;
  /** Values and their labels. The empty one is the default. */
  values: [string, string][];
}

export const CHOICES: Choice[] = [
  {
    name: 'Prune',
    label: 'Objects removed from Git',
    values: [
      ['', 'May be pruned'],
      ['confirm', 'Need an approval'],
      ['false', 'Are never pruned'],
    ],
  },
  {
    name: 'Delete',
    label: 'Objects of a deleted Application',
    values: [
      ['', 'May be deleted'],
      ['confirm', 'Need an approval'],
      ['false', 'Are kept'],
    ],
  },
  {
    name: 'PrunePropagationPolicy',
    label: 'Prune propagation',
    values: [
      ['', 'Foreground (default)'],
      ['background', 'Background'],
      ['orphan', 'Orphan'],
    ],
  },
];

export const optionValue = (options: string[], name: string) =>
  options.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1) ?? '';

/** Sets one option, or with an empty value removes it. All others stay, known or not. */
export function withOption(options: string[], name: string, value: string): string[] {
  return [...options.filter((option) => !option.startsWith(`${name}=`)), ...(value ? [`${name}=${value}`] : [])];
}

export function withSwitch(options: string[], option: string, isOn: boolean): string[] {
  const [name = '', value = ''] = option.split('=');
  return withOption(options, name, isOn ? value : '');
}
