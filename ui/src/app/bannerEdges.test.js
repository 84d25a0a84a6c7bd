import { expect, test } from 'vitest';
import { bannerEdges } from './bannerEdges';

test('a banner is at the top unless the settings say otherwise', () => {
  const at = (uiBannerPosition) => bannerEdges({ uiBannerContent: 'Freeze', uiBannerPosition }, '').join();
  expect([undefined, 'top', 'left', 'bottom', 'both'].map(at)).toEqual(['top', 'top', 'top', 'bottom', 'top,bottom']);
  expect(bannerEdges({ uiBannerContent: ' \n', uiBannerPermanent: true }, '')).toEqual([]);
});

test('a dismissal holds for one text, and not for a permanent banner', () => {
  expect(bannerEdges({ uiBannerContent: 'Freeze' }, 'Freeze')).toEqual([]);
  expect(bannerEdges({ uiBannerContent: 'Thaw' }, 'Freeze')).toEqual(['top']);
  expect(bannerEdges({ uiBannerContent: 'Freeze', uiBannerPermanent: true }, 'Freeze')).toEqual(['top']);
});
