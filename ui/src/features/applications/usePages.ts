import { useQueries } from '@tanstack/react-query';
import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { useLayoutEffect, useRef, useState } from 'react';
import type { Activity, Application, ApplicationList, ApplicationQuery } from '../../api/generated';
import { callOptions } from '../../api/queries';
import { idOf } from '../../domain/application';
import { listedFields, PAGE_SIZE, pagesAround } from './filters';

/** The first page brings the counts too. The stream says when a page is stale. */
export function pageOptions(query: ApplicationQuery, page: number) {
  const request = {
    ...query,
    fields: listedFields('items'),
    limit: PAGE_SIZE,
    offset: page * PAGE_SIZE,
    facets: page === 0,
    activity: true,
  };
  return { ...callOptions('application.List', request), staleTime: Infinity, gcTime: 60_000 };
}

export interface Listing {
  query: ApplicationQuery;
  firstPage: ApplicationList;
}

interface Shape {
  rowRem: number;
  /** Without it, a row holds one item. */
  narrowestRem?: number;
}

/** Draws only the rows in view, and reads only the pages that they need. An item is absent until its page is there. */
export function usePages<E extends HTMLElement>({ query, firstPage }: Listing, { rowRem, narrowestRem }: Shape) {
  const frame = useRef<E>(null);
  const [{ top, width }, setBox] = useState({ top: 0, width: 0 });
  const [rem] = useState(() => parseFloat(getComputedStyle(document.documentElement).fontSize));
  useLayoutEffect(() => {
    const measure = () => {
      const box = frame.current?.getBoundingClientRect();
      if (box) setBox({ top: box.top + scrollY, width: box.width });
    };
    const observer = new ResizeObserver(measure);
    observer.observe(document.body);
    measure();
    return () => observer.disconnect();
  }, []);

  const total = firstPage.summary?.total ?? 0;
  const perRow = narrowestRem ? Math.max(1, Math.floor(width / (narrowestRem * rem))) : 1;
  const [count, rowHeight] = [Math.ceil(total / perRow), rowRem * rem];
  const virtualizer = useWindowVirtualizer({
    count,
    estimateSize: () => rowHeight,
    scrollMargin: top,
    overscan: perRow > 1 ? 2 : 6,
    useFlushSync: false,
  });
  const rows = virtualizer.getVirtualItems();
  const [firstRow, endRow] = [rows[0]?.index ?? 0, (rows.at(-1)?.index ?? -1) + 1];
  const [first, end] = [firstRow * perRow, Math.min(endRow * perRow, total)];

  const numbers = pagesAround(first, end, total).filter((page) => page > 0);
  const later = useQueries({ queries: numbers.map((page) => pageOptions(query, page)) });
  const items = Array.from(
    { length: Math.max(0, end - first) },
    (_, offset): { index: number; application?: Application; activity?: Activity } => {
      const index = first + offset;
      const page = index < PAGE_SIZE ? firstPage : later[numbers.indexOf(Math.floor(index / PAGE_SIZE))]?.data;
      const application = page?.items?.[index % PAGE_SIZE];
      return { index, application, activity: application && page?.activities?.[idOf(application)] };
    },
  );
  return { frame, items, total, perRow, rowHeight, above: firstRow * rowHeight, below: (count - endRow) * rowHeight };
}

/** Keys that follow an Application as it moves. Pages that were read at different times may hold one twice. */
export function keysOf(items: { index: number; application?: Application }[]): string[] {
  const seen = new Set<string>();
  return items.map(({ index, application }) => {
    const id = application && `${application.metadata.namespace}/${application.metadata.name}`;
    if (!id || seen.has(id)) return String(index);
    seen.add(id);
    return id;
  });
}
