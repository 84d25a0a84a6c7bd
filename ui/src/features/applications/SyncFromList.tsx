import { useCall } from '../../api/queries';
import { Dialog } from '../../components/Dialog';
import { ErrorNotice } from '../../components/Notice';
import type { AppRef } from '../../domain/application';
import { SyncPanel } from '../plan/SyncPanel';

/** The list holds a few fields of each Application, and the panel needs all of them. */
export default function SyncFromList({ app, onClose }: { app: AppRef; onClose: () => void }) {
  const { data, error, refetch, isFetchedAfterMount } = useCall('application.Get', app);
  if (!error) return data && isFetchedAfterMount && <SyncPanel application={data} onClose={onClose} />;
  return (
    <Dialog title={`Sync ${app.name}`} onClose={onClose}>
      <div className="dialog-body">
        <ErrorNotice error={error} retry={refetch} />
      </div>
    </Dialog>
  );
}
