const REPLACEMENTS: [RegExp, string][] = [
  // adoptedStyle.ts defines this element.
  [/\.createElement\("style"\)/g, '.createElement("adopted-style")'],
  [/(\w+)\.setAttribute\("style",(`[^`]*`)\)/g, '($1.style.cssText=$2)'],
];

/**
 * A step of the build. xterm.js writes `style` elements and attributes, which the page's content security policy
 * refuses. This makes it set the same styles through the CSS object model, so the policy need not allow inline styles.
 */
export function withoutInlineStyles(code: string): string {
  return REPLACEMENTS.reduce((code, [pattern, replacement]) => {
    const changed = code.replace(pattern, replacement);
    if (changed === code) throw new Error(`xterm.js no longer has ${pattern}. Update withoutInlineStyles.ts.`);
    return changed;
  }, code);
}
