import { keepPreviousData } from '@tanstack/react-query';
import { SearchX, Trash2, type LucideIcon } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { call } from '../../api/client';
import { hasStatus } from '../../api/error';
import type { ConnectionState } from '../../api/generated';
import { Button } from '../../components/Button';
import { Table, type Column } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { SearchField } from '../../components/Field';
import { useSettled } from '../../components/hooks';
import { Empty } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';

const STEP = 100;

/** These lists have no stream, so they are read again now and then. */
export const POLLED = { placeholderData: keepPreviousData, refetchInterval: 15_000 };

/** The server searches and pages. */
export function usePaging() {
  const [[text, setText], [limit, setLimit]] = [useState(''), useState(STEP)];
  return { text, setText, more: () => setLimit(limit + STEP), request: { search: useSettled(text, 200), limit } };
}

interface ListProps<T> {
  label: string;
  paging: ReturnType<typeof usePaging>;
  list: { items?: T[] | null; metadata?: { remainingItemCount?: number } };
  keyOf: (item: T) => string;
  columns: Column<T>[];
  empty: [icon: LucideIcon, title: string, help: string];
}

export function PagedTable<T>({
  label,
  paging,
  list: { items, metadata },
  empty: [icon, title, help],
  ...table
}: ListProps<T>) {
  const isSearching = Boolean(paging.text || paging.request.search);
  const [hasSearched, setHasSearched] = useState(false);
  if (isSearching && !hasSearched) setHasSearched(true);
  return (
    <>
      {(hasSearched || (items?.length ?? 0) > 5) && (
        <div className="toolbar">
          <SearchField label="Search" value={paging.text} onChange={paging.setText} />
        </div>
      )}
      {items?.length ? (
        <Table label={label} rows={items} {...table} />
      ) : isSearching ? (
        <Empty icon={SearchX} title="Nothing matches" />
      ) : (
        <Empty icon={icon} title={title}>
          {help}
        </Empty>
      )}
      {Boolean(metadata?.remainingItemCount) && (
        <Button className="more" onClick={paging.more}>
          Read more
        </Button>
      )}
    </>
  );
}

export function Connection({ state }: { state?: ConnectionState }) {
  return (
    <>
      <Status value={state?.status || 'Unknown'} label={state?.status === 'Successful' ? 'Connected' : undefined} />{' '}
      <small>
        <Time value={state?.attemptedAt} />
      </small>
      {state?.message && <small className="text block">{state.message}</small>}
    </>
  );
}

interface RemoveProps {
  /** Such as "the project shop". */
  what: string;
  verb?: string;
  typedName?: string;
  /** In a table, the button is only an icon. */
  isCompact?: boolean;
  run: () => Promise<unknown>;
  children: ReactNode;
}

export function Remove({ what, verb = 'Delete', isCompact, children, ...action }: RemoveProps) {
  const title = `${verb} ${what}`;
  const dialog = (close: () => void) => (
    <ActionDialog title={title} verb={verb} isDangerous onClose={close} {...action}>
      <p className="text">{children}</p>
    </ActionDialog>
  );
  return isCompact ? (
    <Opener tone="quiet" icon={Trash2} label={title} dialog={dialog} />
  ) : (
    <Opener icon={Trash2} dialog={dialog}>
      {verb}
    </Opener>
  );
}

/** The name by which RBAC knows a repository or a cluster. */
export const scopedName = (project: string | undefined, url: string) => (project ? `${project}/${url}` : url);

export const base64 = (text: string) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

/** The API lets a script register something before its project exists. In a form, that is a typing mistake. */
export async function requireProject(name: string) {
  if (!name) return;
  await call('project.Get', { name }).catch((error: unknown) => {
    if (hasStatus(error, 400, 404)) throw new Error(`There is no project named ${name}.`);
  });
}

/** The texts of a small form, each ready to be spread into a field. */
export function useTexts<K extends string>(initial: Record<K, string>) {
  const [texts, setTexts] = useState(initial);
  return [
    texts,
    (key: K) => ({ value: texts[key], onChange: (value: string) => setTexts({ ...texts, [key]: value }) }),
  ] as const;
}
