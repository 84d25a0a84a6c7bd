import { CalendarOff } from 'lucide-react';
import type { K8sEvent, ResourceNode } from '../../api/generated';
import { useCall } from '../../api/queries';
import { Table } from '../../components/Data';
import { Empty, Loaded } from '../../components/Notice';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import type { AppRef } from '../../domain/application';

const lastSeen = (event: K8sEvent) =>
  event.series?.lastObservedTime || event.lastTimestamp || event.eventTime || event.metadata.creationTimestamp || '';

/** The Events of one of the Application's objects, or of the Application itself. Events have no stream. */
export function EventList({ app, object }: { app: AppRef; object?: ResourceNode }) {
  const request = {
    ...app,
    resourceName: object?.name,
    resourceNamespace: object?.namespace,
    resourceUID: object?.uid,
  };
  const query = useCall('application.ListResourceEvents', request, { refetchInterval: 10_000 });
  return (
    <Loaded query={query}>
      {({ items }) =>
        items?.length ? (
          <Table
            label="Events"
            rows={items.toReversed().sort((a, b) => lastSeen(b).localeCompare(lastSeen(a)))}
            keyOf={({ metadata }) => metadata.uid ?? ''}
            columns={[
              ['Reason', ({ type = 'Normal', reason }) => <Status value={type} label={reason} />],
              ['Message', ({ message }) => <span className="text">{message}</span>],
              ['Count', ({ series, count }) => series?.count ?? count ?? 1],
              ['Last seen', (event) => <Time value={lastSeen(event)} />],
            ]}
          />
        ) : (
          <Empty icon={CalendarOff} title="No Events">
            Kubernetes keeps them for an hour by default.
          </Empty>
        )
      }
    </Loaded>
  );
}
