import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { messageOf } from '../api/error';
import type { ApplicationLinksResponse } from '../api/generated';
import { linkTarget } from '../domain/links';
import { ConfiguredLink } from './Navigation';

/** The links as a value for `Facts`, or nothing if there are none. An address that is no link is shown as text. */
export function deepLinks({ data, error }: UseQueryResult<ApplicationLinksResponse>): ReactNode {
  if (error) return <span className="bad">The links cannot be read: {messageOf(error)}</span>;
  if (!data?.items?.length) return null;
  return data.items.map(({ title, url, description }, index) => (
    <p key={index}>
      <ConfiguredLink url={url}>{title}</ConfiguredLink> {!linkTarget(url) && <code>{url}</code>}
      {description && <small className="text block">{description}</small>}
    </p>
  ));
}
