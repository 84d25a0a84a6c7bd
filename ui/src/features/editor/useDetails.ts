import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { call, type Request } from '../../api/client';
import { changesBetween } from '../../domain/changes';
import { parseJson, toJson } from '../../domain/json';
import { textAt, valueAt, type Path } from '../../domain/objects';
import { sourcePaths } from './application';
import { useForm } from './fields';
import { placeOf } from './sources';

/**
 * What can be set in a source, given these `settings` of its tool. With `readsSaved`, a source that is saved already is
 * read at once. Any other waits for `read`, so that a half-typed address is never contacted.
 */
export function useDetails(source: Path, settings: object, readsSaved: boolean) {
  const { value, original } = useForm();
  const place = placeOf(valueAt(value, source));
  const isHere = (other: unknown) => changesBetween(place, placeOf(other)).length === 0;
  const isComplete = Boolean(place.repoURL && (place.path || place.chart));
  const [namespace, name] = ['namespace', 'name'].map((field) => textAt(value, ['metadata', field]));
  const wanted = toJson({
    source: { ...place, ...settings },
    appName: namespace ? `${namespace}/${name}` : name,
    appProject: textAt(value, ['spec', 'project']),
  });
  const isSaved = isComplete && sourcePaths(original).some((path) => isHere(valueAt(original, path)));
  const [asked, setAsked] = useState(readsSaved && isSaved ? wanted : '{}');
  const request = parseJson(asked) as Request<'repository.GetAppDetails'>;
  const isCurrent = isComplete && isHere(request.source);
  const query = useQuery({
    queryKey: ['repository.GetAppDetails', asked],
    queryFn: ({ signal }) => call('repository.GetAppDetails', request, signal),
    enabled: isCurrent,
    staleTime: Infinity,
    gcTime: 0,
  });
  return {
    details: isCurrent ? query.data : undefined,
    error: isCurrent ? query.error : undefined,
    /** Whether the settings have changed since the details were read. */
    isOld: asked !== wanted,
    button: {
      disabled: !isComplete,
      isBusy: query.isFetching,
      onClick: () => (asked === wanted ? void query.refetch() : setAsked(wanted)),
    },
  };
}
