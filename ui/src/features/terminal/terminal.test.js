import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { endOf, inputMessages, outputOf, refusalOf, terminalUrl } from './protocol';
import { withoutInlineStyles } from './withoutInlineStyles';

test('the socket is under the root path, and as secure as the page', () => {
  expect(terminalUrl({ pod: 'a&b=c' }, 'https://example.com/cd/')).toBe('wss://example.com/cd/terminal?pod=a%26b%3Dc');
  expect(terminalUrl({ pod: 'a' }, 'http://localhost:8080/')).toBe('ws://localhost:8080/terminal?pod=a');
});

test('a long paste goes in pieces of whole characters', () => {
  const text = `\r\n\u0003${'😀'.repeat(10_000)}`;
  const pieces = inputMessages(text).map(({ data }) => data);
  expect(pieces).toHaveLength(3);
  expect(pieces.join('')).toBe(text);
  expect(pieces.every((piece) => piece.isWellFormed())).toBe(true);
});

test('only output reaches the screen', () => {
  expect(outputOf('{"operation":"stdout","data":"a\\r\\n"}')).toBe('a\r\n');
  for (const frame of ['{"operation":"stdin","data":"a"}', '{"operation":"stdout"}', 'null', '{', new Blob()])
    expect(outputOf(frame)).toBe('');
});

test("an end gives the server's reason, or says what is known", () => {
  expect(endOf({ code: 1000, reason: 'the shell ended' })).toEqual({
    isFailure: false,
    text: 'The terminal has closed: the shell ended',
  });
  expect(endOf({ code: 1008, reason: 'the token expired' }).isFailure).toBe(true);
  expect(endOf({ code: 1006, reason: '' }).text).toContain('was lost');
});

test('the reason for a failed handshake is asked for by a plain request', async () => {
  const fetch = vi
    .spyOn(globalThis, 'fetch')
    .mockResolvedValueOnce(Response.json({ message: 'permission denied' }, { status: 403 }))
    .mockResolvedValueOnce(new Response('<h1>Bad Gateway</h1>', { status: 502 }));
  onTestFinished(() => fetch.mockRestore());
  expect((await refusalOf('wss://127.0.0.1/terminal?pod=a')).text).toContain('permission denied');
  expect(fetch.mock.calls[0][0]).toBe('https://127.0.0.1/terminal?pod=a');
  expect((await refusalOf('wss://127.0.0.1/terminal?pod=a')).text).toContain('cannot be reached');
});

test('the bundled xterm.js writes no inline style, and a version that cannot be adapted fails the build', () => {
  const code = readFileSync(new URL('../../../node_modules/@xterm/xterm/lib/xterm.mjs', import.meta.url), 'utf8');
  expect(withoutInlineStyles(code).match(/(createElement|setAttribute)\(["'`]style["'`]/g)).toBeNull();
  expect(() => withoutInlineStyles('')).toThrow('xterm.js no longer has');
});
