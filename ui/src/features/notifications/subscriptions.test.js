import { expect, test } from 'vitest';
import { annotationFor, subscriptionsOf, withoutRecipient, withRecipients } from './subscriptions';

test('each recipient of an annotation is one subscription', () => {
  const annotations = { [annotationFor('on-failed', 'slack')]: 'a; b;', [annotationFor('', 'hook')]: '', other: 'c' };
  expect(subscriptionsOf(annotations).map(({ trigger, service, recipient }) => [trigger, service, recipient])).toEqual([
    ['on-failed', 'slack', 'a'],
    ['on-failed', 'slack', 'b'],
    ['', 'hook', ''],
  ]);
});

test('a change keeps the other recipients', () => {
  expect(withRecipients('a;b', ' b; c')).toBe('a;b;c');
  expect(withRecipients(undefined, '')).toBe('');
  expect(() => withRecipients('', 'a')).toThrow('both with and without');
  expect(withoutRecipient('a; b', 'a')).toBe('b');
  expect(withoutRecipient('a', 'a')).toBeUndefined();
  expect(withoutRecipient('', '')).toBeUndefined();
});
