import { call } from '../api/client';
import { useWatch } from '../api/live';
import { queryClient, reload } from '../api/queries';
import { coalesce } from '../api/watch';
import { listedFields } from '../features/applications/filters';

const refresh = coalesce(() => reload('application.List', 'approval.List', 'insight.Promotion'), 700);

/**
 * One stream says that some Application has changed, and the pages on screen are then read again. The server sorts
 * and counts, so the browser's work does not grow with the number of Applications.
 */
export function useFleetWatch(): unknown {
  return useWatch('application.Watch', {
    async request(signal) {
      const { metadata } = await call('application.List', { limit: 1, fields: 'items.metadata.name' }, signal);
      return { resourceVersion: metadata.resourceVersion, fields: listedFields('result.application') };
    },
    onOpen() {
      refresh();
      void queryClient.refetchQueries({ type: 'active', predicate: ({ state }) => state.status === 'error' });
    },
    onMessage: refresh,
  });
}
