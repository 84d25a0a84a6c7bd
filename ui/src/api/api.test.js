import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { batched, inTurns } from './batch';
import { eventReader } from './events';
import { routes } from './generated';
import { toHttp } from './request';
import { coalesce, keepWatching } from './watch';

describe('requests', () => {
  test('path fields are escaped, lists repeat and empty values are left out', () => {
    expect(
      toHttp(routes['repository.Get'], { repo: 'https://git/a b?c#d', appProject: '', forceRefresh: false }).url,
    ).toBe('api/v1/repositories/https%3A%2F%2Fgit%2Fa%20b%3Fc%23d?forceRefresh=false');
    expect(toHttp(routes['application.List'], { projects: ['a', 'b&c'], limit: 0 }).url).toBe(
      'api/v1/applications?projects=a&projects=b%26c&limit=0',
    );
    expect(toHttp(routes['cluster.Delete'], { id: { type: 'name', value: 'east' } }).url).toBe(
      'api/v1/clusters/east?id.type=name',
    );
  });

  test("the body's fields never reach the address", () => {
    const application = { metadata: { name: 'shop' } };
    expect(toHttp(routes['application.Update'], { application, validate: false })).toEqual({
      method: 'PUT',
      url: 'api/v1/applications/shop?validate=false',
      body: JSON.stringify(application),
    });
    expect(toHttp(routes['session.Create'], { password: 'secret' }).url).toBe('api/v1/session');
  });
});

describe('server-sent events', () => {
  test('read the same wherever the chunks end', () => {
    const text = ':\n\ndata: {"result":{"a":"x\\ny"}}\r\n\r\ndata: {"result":2}\n\n';
    for (let cut = 0; cut <= text.length; cut++) {
      const results = [];
      [text.slice(0, cut), text.slice(cut)].forEach(eventReader((result) => results.push(result)));
      expect(results).toEqual([{ a: 'x\ny' }, 2]);
    }
  });

  test('end with the error that the server sends', () => {
    const feed = () => eventReader(() => {})('data: {"error":{"http_code":401,"message":"expired"}}\n');
    expect(feed).toThrow(expect.objectContaining({ status: 401, message: 'expired' }));
  });
});

describe('with a fake clock', () => {
  beforeEach(() => {
    vi.useFakeTimers({ now: 0 });
    vi.spyOn(Math, 'random').mockReturnValue(1);
  });
  afterEach(() => vi.useRealTimers());
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  test('a watch pauses longer each time, starts over after a sound connection, and ends when told', async () => {
    const [controller, began, onEnd] = [new AbortController(), [], vi.fn()];
    const connect = async () => {
      if (began.push(Date.now()) === 8) return sleep(60_000);
      throw new Error('refused');
    };
    const watching = keepWatching({ connect, onEnd }, controller.signal);
    await vi.advanceTimersByTimeAsync(96_100);
    expect(began).toEqual([0, 500, 1500, 3500, 7500, 15_500, 25_500, 35_500, 96_000]);
    expect(onEnd.mock.calls.slice(-2)).toEqual([[undefined], [new Error('refused')]]);
    controller.abort();
    await vi.runAllTimersAsync();
    await watching;
    expect(began).toHaveLength(9);
  });

  test('a burst becomes one run at once and one after it, even if the work fails', async () => {
    const began = [];
    const request = coalesce(async () => {
      began.push(Date.now());
      await sleep(300);
      throw new Error('failed');
    }, 100);
    for (let count = 0; count < 50; count++) request();
    await vi.runAllTimersAsync();
    expect(began).toEqual([0, 400]);
  });

  test('questions of one moment share a request', async () => {
    const askAll = vi.fn(async (numbers) => numbers.map((number) => number * 2));
    const ask = batched(askAll, 25);
    const answers = [ask(1), ask(2), sleep(30).then(() => ask(3))];
    await vi.runAllTimersAsync();
    expect(await Promise.all(answers)).toEqual([2, 4, 6]);
    expect(askAll.mock.calls).toEqual([[[1, 2]], [[3]]]);
  });

  test('work in turns takes nothing new once it is stopped', async () => {
    const [controller, taken] = [new AbortController(), []];
    void inTurns([1, 2, 3, 4, 5, 6], 2, (item) => sleep(10, taken.push(item)), controller.signal);
    await vi.advanceTimersByTimeAsync(15);
    controller.abort();
    await vi.runAllTimersAsync();
    expect(taken).toEqual([1, 2, 3, 4]);
  });
});
