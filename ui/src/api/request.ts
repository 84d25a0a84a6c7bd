import { toJson } from '../domain/json';

export interface Route {
  verb: string;
  path: string;
  /** The field that the body holds, or `*` for the whole request. */
  body?: string;
}

export interface HttpRequest {
  method: string;
  /** Relative to the page's base. */
  url: string;
  body?: string;
}

function* parameters(key: string, value: unknown): Generator<[string, string]> {
  if (Array.isArray(value)) for (const item of value) yield* parameters(key, item);
  else if (typeof value === 'object' && value !== null) {
    for (const [name, inner] of Object.entries(value)) yield* parameters(key ? `${key}.${name}` : name, inner);
  } else if (value !== undefined && value !== null && value !== '') yield [key, String(value)];
}

/** Deals a call's request out to the path, the query and the body. */
export function toHttp(route: Route, request: object): HttpRequest {
  const fields = request as Record<string, unknown>;
  const inPath = new Set<string>();
  const path = route.path.slice(1).replace(/\{([\w.]+)[^}]*\}/g, (_, key: string) => {
    inPath.add(key);
    const value = key.split('.').reduce<unknown>((at, name) => (at as typeof fields | undefined)?.[name], fields);
    return encodeURIComponent(String(value ?? ''));
  });
  if (route.body === '*') return { method: route.verb, url: path, body: toJson(request) };
  const rest = Object.fromEntries(Object.entries(fields).filter(([key]) => key !== route.body));
  const query = new URLSearchParams([...parameters('', rest)].filter(([key]) => !inPath.has(key))).toString();
  return {
    method: route.verb,
    url: query ? `${path}?${query}` : path,
    body: (route.body && toJson(fields[route.body])) || undefined,
  };
}
