import { useState } from 'react';
import { hasStatus } from '../../api/error';
import type { ApplicationTree, ApplicationWatchEvent } from '../../api/generated';
import { useWatch } from '../../api/live';
import { reload, useCall } from '../../api/queries';
import { coalesce } from '../../api/watch';
import type { AppRef } from '../../domain/application';

/** These follow from the Application and its objects, and have no stream of their own. */
const reloadDerived = coalesce(
  () =>
    reload(
      'insight.Why',
      'application.ManagedResources',
      'application.GetResource',
      'application.ListResourceEvents',
      'application.ListResourceActions',
    ),
  600,
);

export function useLiveApplication(app: AppRef) {
  const query = useCall('application.Get', app, { gcTime: 0, refetchOnWindowFocus: false });
  const [event, setEvent] = useState<ApplicationWatchEvent & { at: number }>();
  useWatch('application.Watch', {
    request: () => ({ ...app, activity: true }),
    // A deletion while the stream was down is not announced.
    onOpen: () => event && void query.refetch(),
    onMessage(message) {
      setEvent({ ...message, at: Date.now() });
      reloadDerived();
    },
  });
  const isRefused = hasStatus(query.error, 403, 404) && query.errorUpdatedAt > (event?.at ?? 0);
  return {
    query,
    application: event?.application ?? query.data,
    activity: event?.activity,
    isGone: isRefused || event?.type === 'DELETED',
  };
}

export function useLiveTree({ name, appNamespace }: AppRef) {
  const [tree, setTree] = useState<ApplicationTree>();
  const error = useWatch('application.WatchResourceTree', {
    request: () => ({ applicationName: name, appNamespace }),
    onMessage(message) {
      setTree(message);
      reloadDerived();
    },
  });
  return { tree, error };
}
