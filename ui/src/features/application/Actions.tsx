import { useMutation } from '@tanstack/react-query';
import { ChevronDown, Pencil, RefreshCw, RotateCw, Square, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client';
import type { Application } from '../../api/generated';
import { useCanOn } from '../../api/permissions';
import { Button } from '../../components/Button';
import { Menu } from '../../components/Navigation';
import { Opener } from '../../components/Opener';
import { toastError } from '../../components/Toasts';
import { isDeleting, isOperating, pathOf, refOf } from '../../domain/application';
import { DeleteDialog } from '../plan/DeleteDialog';
import { TerminateDialog } from '../plan/TerminateDialog';

export function Actions({ application, onSync }: { application: Application; onSync: () => void }) {
  const app = refOf(application);
  const [canSync, canUpdate, canDelete] = [
    useCanOn(application, 'sync'),
    useCanOn(application, 'update'),
    useCanOn(application, 'delete'),
  ];
  const refresh = useMutation({
    mutationFn: (refresh: string) => call('application.Get', { ...app, refresh }),
    onError: toastError,
  });
  const [isTerminating, setTerminating] = useState(false);
  return (
    <>
      {canSync && !isOperating(application) && !isDeleting(application) && (
        <Button tone="primary" icon={RefreshCw} onClick={onSync}>
          Sync
        </Button>
      )}
      {canSync && application.status?.operationState?.phase === 'Running' && (
        <Button icon={Square} onClick={() => setTerminating(true)}>
          Terminate
        </Button>
      )}
      <div className="segments">
        <Button icon={RotateCw} isBusy={refresh.isPending} onClick={() => refresh.mutate('normal')}>
          Refresh
        </Button>
        <Menu icon={ChevronDown} label="More ways to refresh">
          <Button onClick={() => refresh.mutate('hard')}>Hard refresh</Button>
        </Menu>
      </div>
      {canUpdate && (
        <Link className="button" href={`${pathOf(app)}/edit`}>
          <Pencil />
          Edit
        </Link>
      )}
      {canDelete && (
        <Opener icon={Trash2} dialog={(close) => <DeleteDialog app={app} onClose={close} />}>
          Delete
        </Opener>
      )}
      {isTerminating && <TerminateDialog application={application} onClose={() => setTerminating(false)} />}
    </>
  );
}
