import { keepPreviousData } from '@tanstack/react-query';
import { Inbox } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded } from '../../components/Notice';
import { counted, formatCount } from '../../domain/words';
import { HeldPlan } from './HeldPlan';

const STEP = 10;

export default function ApprovalsPage() {
  const [limit, setLimit] = useState(STEP);
  const query = useCall('approval.List', { brief: true, limit }, { placeholderData: keepPreviousData });
  const total = query.data?.total ?? 0;
  return (
    <div className="page narrow">
      <PageHead
        title="Approvals"
        note={total > 0 && <span className="muted">{counted(total, 'held plan')}, oldest first</span>}
      />
      <Loaded query={query}>
        {({ items }) =>
          items?.length ? (
            items.map((held) => <HeldPlan key={`${held.appNamespace}/${held.name} ${held.digest}`} brief={held} />)
          ) : (
            <Empty icon={Inbox} title="Nothing waits for approval">
              A change comes here when a Confirm rule of a <Link href="/settings/policies">policy</Link>,{' '}
              <code>Prune=confirm</code> or <code>Delete=confirm</code> holds it.
            </Empty>
          )
        }
      </Loaded>
      {total > limit && (
        <Button className="more" onClick={() => setLimit(limit + STEP)}>
          Show more ({formatCount(total - limit)} left)
        </Button>
      )}
    </div>
  );
}
