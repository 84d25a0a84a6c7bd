import { useQuery } from '@tanstack/react-query';
import { batched } from './batch';
import { call } from './client';
import type { AccessQuestion, Application } from './generated';
import { useCall } from './queries';

const FRESH_MS = 30_000;

const ask = batched(
  async (questions: AccessQuestion[]) => (await call('permission.Check', { questions })).answers ?? [],
  25,
);

/** False until the server has said yes, so that nothing is offered and then taken back. */
export function useCan(resource: string, action: string, object: string): boolean {
  const question = { resource, action, object };
  const queryFn = async () => (await ask(question)) ?? false;
  return useQuery({ queryKey: ['permission.Check', question], queryFn, staleTime: FRESH_MS }).data ?? false;
}

export const useRights = () => useCall('permission.Check', { questions: [] }, { staleTime: FRESH_MS });

/** Whether the user may do this to at least some object. */
export function useCanSomewhere(resource: string, action: string): boolean {
  return useRights().data?.somewhere?.includes(`${resource}:${action}`) ?? false;
}

export const useSettings = () => useCall('settings.Get', {}, { staleTime: Infinity }).data ?? {};

/** The name by which RBAC knows an Application or an ApplicationSet. */
export function rbacName(
  project: string | undefined,
  { name, namespace }: Application['metadata'],
  controlPlane: string | undefined,
) {
  return [project || 'default', ...(namespace === controlPlane ? [] : [namespace]), name].join('/');
}

export function useCanOn(application: Application, action: string, resource = 'applications'): boolean {
  return useCan(
    resource,
    action,
    rbacName(application.spec.project, application.metadata, useSettings().controllerNamespace),
  );
}
