const INT64 = 2n ** 63n;

/** A whole number as Kubernetes holds it: exact within 64 bits. It is a `bigint` only where a number would round. */
export function exactInteger(whole: bigint): number | bigint {
  return Number.isSafeInteger(Number(whole)) || whole < -INT64 || whole >= INT64 ? Number(whole) : whole;
}

/** Large integers pass the browser's JSON functions as texts with this prefix, which no data can foresee. */
const MARK = `integer-${crypto.getRandomValues(new Uint32Array(4)).join('-')}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const MAY_ROUND = /[:,[]\s*-?\d{16}/;
const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse` for an object or a list, without rounding large integers. */
export function parseJson(text: string): unknown {
  if (!MAY_ROUND.test(text)) return JSON.parse(text);
  const marked = text.replace(TEXT_OR_NUMBER, (token) => (/^-?\d{16,19}$/.test(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? exactInteger(BigInt(value.slice(MARK.length))) : value,
  );
}

export const withIntegersAsTexts = (value: unknown) =>
  JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'bigint' ? `${MARK}${inner}` : inner));

/** `JSON.stringify` for whatever `parseJson` or the YAML reader gave, on which that one would throw. */
export const toJson = (value: unknown) => (value === undefined ? '' : withIntegersAsTexts(value).replace(MARKED, '$1'));
