export type Annotations = Record<string, string>;

export interface Subscription {
  /** The annotation that holds it. */
  key: string;
  /** Empty for the default triggers. */
  trigger: string;
  service: string;
  /** Empty for a service that needs none, such as a webhook. */
  recipient: string;
}

const PREFIX = 'notifications.argoproj.io/subscribe.';

export const annotationFor = (trigger: string, service: string) => PREFIX + (trigger ? `${trigger}.` : '') + service;

function recipientsOf(value?: string): string[] {
  if (value === '') return [''];
  const recipients = value?.split(';').map((recipient) => recipient.trim());
  return [...new Set(recipients?.filter(Boolean))];
}

export function subscriptionsOf(annotations: Annotations = {}): Subscription[] {
  return Object.entries(annotations).flatMap(([key, value]) => {
    if (!key.startsWith(PREFIX)) return [];
    const [first = '', second] = key.slice(PREFIX.length).split('.');
    const [trigger, service] = second === undefined ? ['', first] : [first, second];
    return recipientsOf(value).map((recipient) => ({ key, trigger, service, recipient }));
  });
}

/** The annotations that subscribe in a form which is edited only as YAML. */
export const otherForms = (annotations: Annotations = {}) =>
  Object.entries(annotations).filter(
    ([key]) =>
      key.startsWith('notifications.argoproj.io/subscriptions') ||
      key.endsWith('recipients.argocd-notifications.argoproj.io'),
  );

/** The annotation's value with these recipients too. */
export function withRecipients(value: string | undefined, typed: string): string {
  const all = new Set([...recipientsOf(value), ...recipientsOf(typed.trim())]);
  if (all.size === 0) throw new Error('Name a recipient, or leave the field empty.');
  if (all.size > 1 && all.has(''))
    throw new Error('One trigger and service cannot be subscribed both with and without a recipient.');
  return [...all].join(';');
}

/** The annotation's value without this recipient, or nothing if the annotation is to go. */
export function withoutRecipient(value: string | undefined, recipient: string): string | undefined {
  const rest = recipientsOf(value).filter((other) => other !== recipient);
  return rest.length > 0 ? rest.join(';') : undefined;
}
