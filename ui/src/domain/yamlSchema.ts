import { Scalar, type ScalarTag } from 'yaml';
import { exactInteger } from './json';
import { isRecord } from './objects';

// What YAML means to kubectl: version 1.1, but for base-60 numbers and timestamps. The library's own 1.1 has both,
// and differs in numbers. The server has the same rules in windlass-core's `yaml/scalar.rs`.

export const STANDARD_TAG = 'tag:yaml.org,2002:';

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NOT_FINITE = /^(\.(nan|NaN|NAN)|[-+]?\.(inf|Inf|INF))$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** Underscores may stand anywhere in a number, but only between digits in one that begins with its point. */
function bare(text: string): string {
  const isNumeric = text.startsWith('.') ? !/\D_|_(?!\d)/.test(text) : /^[-+\d]/.test(text);
  return isNumeric ? text.replaceAll('_', '') : '';
}

function integerOf(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(bare(text)) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const most = sign === '-' ? 2n ** 63n : 2n ** (sign ? 63n : 64n) - 1n;
  return size <= most ? exactInteger(sign === '-' ? -size : size) : undefined;
}

/** A number too large for a float, such as the commit id `12e4567`, stays text. */
function floatOf(text: string): number | undefined {
  if (NOT_FINITE.test(text)) return NaN;
  const number = FLOAT.test(bare(text)) ? Number(bare(text)) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

function scalarTag(name: string, types: string[], meaningOf: (text: string) => unknown): ScalarTag {
  return {
    tag: STANDARD_TAG + name,
    default: true,
    identify: (value) => types.includes(value === null ? 'null' : typeof value),
    // The library calls nothing but `test`, and no pattern can tell whether a number fits.
    test: { test: (text) => meaningOf(text) !== undefined } as RegExp,
    resolve: meaningOf,
    // What the user wrote, such as `0644`, keeps its spelling.
    stringify: ({ source, value }) => (source !== undefined && meaningOf(source) === value ? source : String(value)),
  };
}

/** Unlike in the specification, a merge overrides the keys written above it. */
const addMerged: Scalar['addToJSMap'] = (context, map, value) => {
  const merged = (value as Scalar | null)?.toJSON(undefined, context) as unknown;
  for (const source of [merged].flat().reverse()) {
    if (!isRecord(source)) throw new Error('Only maps can be merged with <<.');
    Object.defineProperties(map, Object.getOwnPropertyDescriptors(source));
  }
};

export const KUBECTL_TAGS: ScalarTag[] = [
  scalarTag('null', ['null'], (text) => (NULL.test(text) ? null : undefined)),
  scalarTag('bool', ['boolean'], (text) => (TRUE.test(text) ? true : FALSE.test(text) ? false : undefined)),
  scalarTag('int', ['number', 'bigint'], integerOf),
  scalarTag('float', ['number'], floatOf),
  {
    tag: `${STANDARD_TAG}binary`,
    resolve: (text) => new TextDecoder().decode(Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))),
    stringify: ({ source }) => JSON.stringify(source),
  },
  {
    tag: `${STANDARD_TAG}merge`,
    default: 'key',
    identify: (value) => typeof value === 'symbol',
    test: /^<<$/,
    resolve: () => Object.assign(new Scalar(Symbol()), { addToJSMap: addMerged }),
    stringify: () => '<<',
  },
];
