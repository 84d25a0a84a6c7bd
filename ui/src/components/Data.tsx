import { useState, type ReactNode } from 'react';
import { formatCount } from '../domain/words';
import { Button } from './Button';

/** Names and values. A pair without a value is left out. */
export function Facts({ facts }: { facts: [string, ReactNode][] }) {
  return (
    <dl className="facts">
      {facts.map(
        ([name, value], index) =>
          Boolean(value) && (
            <div key={index}>
              <dt className="text">{name}</dt>
              <dd className="text">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function chips(texts?: string[] | null): ReactNode {
  if (!texts?.length) return null;
  return (
    <span className="chips">
      {texts.map((text, index) => (
        <bdi key={index} className="chip">
          {text}
        </bdi>
      ))}
    </span>
  );
}

export const pairs = (map: Record<string, string> = {}) => Object.entries(map).map(([key, value]) => `${key}=${value}`);

export function Card({ title, action, children }: { title: string; action?: ReactNode; children: ReactNode }) {
  return (
    <section className="card stack">
      <div className="row">
        <h2 className="grow text">{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}

/** The start of a list that may be long, and a button for more of it. */
export function useFirst<T>(items: T[], step: number): [T[], ReactNode] {
  const [limit, setLimit] = useState(step);
  const rest = items.length - limit;
  const more = rest > 0 && (
    <Button className="more" onClick={() => setLimit(limit + step)}>
      Show more ({formatCount(rest)} left)
    </Button>
  );
  return [items.slice(0, limit), more];
}

export type Column<T> = [heading: string, cell: (row: T) => ReactNode];

/** On a phone, each row becomes a card. The column `Actions` has no visible heading. */
export function Table<T>({
  label,
  rows,
  columns,
  keyOf,
}: {
  label: string;
  rows: T[];
  columns: Column<T>[];
  keyOf: (row: T) => string;
}) {
  const [shown, more] = useFirst(rows, 200);
  return (
    <>
      <div className="table-frame">
        <table className="table cards" aria-label={label}>
          <thead>
            <tr>
              {columns.map(([heading]) => (
                <th key={heading} scope="col">
                  <span className={heading === 'Actions' ? 'unseen' : undefined}>{heading}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={keyOf(row)}>
                {columns.map(([heading, cell]) => (
                  <td key={heading} data-heading={heading}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </>
  );
}
