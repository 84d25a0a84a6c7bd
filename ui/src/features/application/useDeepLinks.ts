import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { call } from '../../api/client';
import type { Application } from '../../api/generated';
import { healthOf, isDeleting, revisionsOf, syncOf } from '../../domain/application';

export function useDeepLinks(application: Application) {
  const { metadata, spec, status } = application;
  const request = { name: metadata.name ?? '', namespace: metadata.namespace };
  // The server makes the links from the Application, so they are read again when what templates mostly use changes.
  const inputs = [
    spec,
    metadata.labels,
    metadata.annotations,
    syncOf(application),
    healthOf(application),
    revisionsOf(status?.sync),
  ];
  return useQuery({
    queryKey: ['application.ListLinks', request, inputs],
    queryFn: ({ signal }) => call('application.ListLinks', request, signal),
    placeholderData: keepPreviousData,
    enabled: !isDeleting(application),
    gcTime: 0,
  });
}
