import {
  MutationCache,
  QueryCache,
  QueryClient,
  queryOptions,
  useQuery,
  type UseQueryOptions,
} from '@tanstack/react-query';
import { call, type CallName, type Reply, type Request } from './client';
import { hasStatus, isUnreachable } from './error';

function readAgain(name: CallName) {
  void queryClient.refetchQueries(
    { queryKey: [name], predicate: ({ state }) => !hasStatus(state.error, 401, 403) && Boolean(state.data) },
    { cancelRefetch: false },
  );
}

/**
 * Reading the settings again leads to the login page if the session has ended. With anonymous access, a call is then
 * refused for lack of a right, and only the user's own description tells why.
 */
export function noticeEndedSession(error: unknown) {
  if (hasStatus(error, 401)) readAgain('settings.Get');
  if (hasStatus(error, 401, 403)) readAgain('session.GetUserInfo');
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeEndedSession }),
  mutationCache: new MutationCache({ onError: noticeEndedSession }),
  defaultOptions: {
    queries: { networkMode: 'always', retry: (failures, error) => failures < 2 && isUnreachable(error) },
    // A change that was asked for while offline must fail now, not happen by surprise later.
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

export function callOptions<N extends CallName>(name: N, request: Request<N>) {
  return queryOptions<Reply<N>>({ queryKey: [name, request], queryFn: ({ signal }) => call(name, request, signal) });
}

type Options<N extends CallName> = Omit<UseQueryOptions<Reply<N>>, 'queryKey' | 'queryFn'>;

export function useCall<N extends CallName>(name: N, request: Request<N>, options?: Options<N>) {
  return useQuery<Reply<N>>({ ...callOptions(name, request), ...options });
}

/** Reads these calls again, with whatever requests are on screen. */
export async function reload(...names: CallName[]): Promise<void> {
  const again = async (name: CallName) => {
    // A first read that is under way is joined, not started over, and may be older than what prompted this.
    const isFirstRead = queryClient.isFetching({ queryKey: [name], predicate: ({ state }) => !state.data }) > 0;
    await queryClient.invalidateQueries({ queryKey: [name] });
    if (isFirstRead) await queryClient.invalidateQueries({ queryKey: [name] });
  };
  await Promise.all(names.map(again));
}
