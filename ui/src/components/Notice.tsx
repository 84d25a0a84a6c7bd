import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, CircleCheck, Hand, Info, LoaderCircle, TriangleAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { messageOf } from '../api/error';
import { Button } from './Button';
import type { Tone } from './Status';

const ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, busy: Info, held: Hand, muted: Info };

export function Notice({
  tone,
  action,
  role,
  children,
}: {
  tone: Tone;
  action?: ReactNode;
  role?: 'alert';
  children: ReactNode;
}) {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={role}>
      <Icon />
      <div className="notice-text">{children}</div>
      {action}
    </div>
  );
}

export function ErrorNotice({ error, retry }: { error: unknown; retry?: () => unknown }) {
  if (!error) return null;
  return (
    <Notice tone="bad" role="alert" action={retry && <Button onClick={() => retry()}>Try again</Button>}>
      <p className="text">{messageOf(error)}</p>
    </Notice>
  );
}

export function Empty({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <p className="empty-title">{title}</p>
      {children && <p className="muted">{children}</p>}
      {action}
    </div>
  );
}

export function Loading({ children = 'Loading…' }: { children?: string }) {
  return (
    <p className="loading" role="status">
      <LoaderCircle className="spin" />
      {children}
    </p>
  );
}

/** Shows a query's data. What was read before a failure stays, under the error. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  return (
    <>
      <ErrorNotice error={query.error} retry={query.refetch} />
      {query.data !== undefined ? children(query.data) : !query.error && <Loading />}
    </>
  );
}
