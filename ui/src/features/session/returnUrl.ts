/** Where to go after a login: the page that was asked for, if it is one of this UI's. */
export function returnUrl(asked: string | null, base: string): string {
  const target = asked && URL.canParse(asked, base) ? new URL(asked, base).href : '';
  const isOwnPage = target.startsWith(base) && !/^(login|auth|api)\b/.test(target.slice(base.length));
  return isOwnPage ? target : `${base}applications`;
}
