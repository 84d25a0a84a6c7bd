import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { hasUnsaved } from '../components/unsaved';
import { batched } from './batch';
import { call } from './client';
import type { AccessQuestion, Application } from './generated';
import { useCall } from './queries';

/** Rights are not read again under unsaved input: if the session has ended, the answer would take the form away. */
const RIGHTS = {
  staleTime: 30_000,
  enabled: ({ state }: { state: { data: unknown } }) => state.data === undefined || !hasUnsaved(),
};

const ask = batched(
  async (questions: AccessQuestion[]) => (await call('permission.Check', { questions })).answers ?? [],
  25,
);

/** False until the server has said yes, so that nothing is offered and then taken back. */
export function useCan(resource: string, action: string, object: string): boolean {
  const question = { resource, action, object };
  const queryFn = async () => (await ask(question)) ?? false;
  return useQuery({ queryKey: ['permission.Check', question], queryFn, ...RIGHTS }).data ?? false;
}

export const useRights = () => useCall('permission.Check', { questions: [] }, RIGHTS);

/** Whether the user may do this to at least some object. */
export function useCanSomewhere(resource: string, action: string): boolean {
  return useRights().data?.somewhere?.includes(`${resource}:${action}`) ?? false;
}

export const useSettings = () => useCall('settings.Get', {}, { staleTime: Infinity }).data ?? {};

/** The settings lose it when a session ends. Rights would then be asked under other names, and open forms would go. */
export function useControlPlane(): string | undefined {
  const told = useSettings().controllerNamespace;
  const [first] = useState(told);
  return told ?? first;
}

/** The name by which RBAC knows an Application or an ApplicationSet. */
export function rbacName(
  project: string | undefined,
  { name, namespace }: Application['metadata'],
  controlPlane: string | undefined,
) {
  return [project || 'default', ...(namespace === controlPlane ? [] : [namespace]), name].join('/');
}

export function useCanOn(application: Application, action: string, resource = 'applications'): boolean {
  return useCan(resource, action, rbacName(application.spec.project, application.metadata, useControlPlane()));
}
