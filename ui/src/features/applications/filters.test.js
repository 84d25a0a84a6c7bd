import { expect, test } from 'vitest';
import { pagesAround, queryOf } from './filters';

test("the address becomes the server's query, and an unknown order the default", () => {
  const query = queryOf(new URLSearchParams('proj=a,b&health=Degraded&labels=x%3D1,y&sort=colour&sync='));
  expect(query).toMatchObject({
    projects: ['a', 'b'],
    healthStatuses: ['Degraded'],
    syncStatuses: [],
    selector: 'x=1,y',
    sort: 'name',
  });
  expect(queryOf(new URLSearchParams('sort=-health')).sort).toBe('-health');
});

test('only the pages near the view are read', () => {
  expect([
    pagesAround(0, 20, 10_000),
    pagesAround(5010, 5030, 10_000),
    pagesAround(9980, 10_000, 10_000),
    pagesAround(0, 0, 0),
  ]).toEqual([[0], [49, 50], [99], [0]]);
});
