import type { Settings } from '../api/generated';

export type Edge = 'top' | 'bottom';

/** Where the banner is shown. `dismissed` is the text that the user has closed, so a new text is shown again. */
export function bannerEdges(
  { uiBannerContent, uiBannerPermanent, uiBannerPosition }: Settings,
  dismissed: string,
): Edge[] {
  if (!uiBannerContent?.trim() || (uiBannerContent === dismissed && !uiBannerPermanent)) return [];
  if (uiBannerPosition === 'both') return ['top', 'bottom'];
  return [uiBannerPosition === 'bottom' ? 'bottom' : 'top'];
}
