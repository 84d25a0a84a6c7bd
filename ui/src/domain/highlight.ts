export interface Token {
  kind: 'plain' | 'key' | 'literal' | 'comment';
  text: string;
}

const ENTRY = /^( *(?:- +)*)(?:((?:"[^"]*"|'[^']*'|[^\s#"'{[](?:[^:]|:(?! |$))*?):)(?= |$))?(.*)$/s;
const LITERAL = /^ *(-?\d[\d.]*|true|false|yes|no|on|off|null|\{\}|\[\])$/;
const LONGEST_LINE = 2000;

/** Colours one line of YAML. The tokens always add up to the line. */
export function tokensOf(line: string): Token[] {
  if (line.length > LONGEST_LINE) return [{ kind: 'plain', text: line }];
  const [, indent = '', key = '', value = ''] = ENTRY.exec(line) ?? [];
  const kind = value.trimStart().startsWith('#') ? 'comment' : LITERAL.test(value) ? 'literal' : 'plain';
  const tokens: Token[] = [
    { kind: 'plain', text: indent },
    { kind: 'key', text: key },
    { kind, text: value },
  ];
  return tokens.filter(({ text }) => text !== '');
}
