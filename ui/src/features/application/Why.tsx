import { Link } from 'wouter';
import type { Application, WhyReason } from '../../api/generated';
import { useCall } from '../../api/queries';
import { useUrlParams } from '../../components/hooks';
import { Notice } from '../../components/Notice';
import type { Tone } from '../../components/Status';
import { healthOf, isOperating, refOf } from '../../domain/application';
import { keyOf } from '../../domain/objects';
import { counted } from '../../domain/words';

const TONES: Record<string, Tone> = {
  error: 'bad',
  policy: 'bad',
  approval: 'held',
  operation: 'busy',
  deletion: 'busy',
};

/** These have a banner of their own. */
const IN_BANNERS = ['pause', 'rollback'];

/** The tab that has more on a topic, and the words that lead there. */
const LEADS: Record<string, [string, string]> = {
  approval: ['operation', 'Review the plan'],
  operation: ['operation', 'See the operation'],
  difference: ['diff', 'See the diff'],
};

function Reason({ reason: { topic, message, object, details, advice } }: { reason: WhyReason }) {
  const { hrefWith } = useUrlParams();
  const lead = LEADS[topic];
  return (
    <>
      <span className="text">{/[.!?]$/.test(message) ? message : `${message}.`}</span>{' '}
      {lead ? (
        <Link href={hrefWith({ tab: lead[0] })}>{lead[1]}</Link>
      ) : (
        object && <Link href={hrefWith({ node: keyOf(object) })}>See the object</Link>
      )}
      {details?.slice(0, 5).map((detail, index) => (
        <small key={index} className="text block">
          {detail}
        </small>
      ))}
      {!lead && advice && <small className="text block">{advice}</small>}
    </>
  );
}

/** The first thing that keeps the Application from being Synced and Healthy, and the others on request. */
export function Why({ application }: { application: Application }) {
  const { data } = useCall('insight.Why', refOf(application), { gcTime: 0 });
  const [first, ...others] = data?.reasons?.filter(({ topic }) => !IN_BANNERS.includes(topic)) ?? [];
  if (!data || data.settled || (!first && data.reasons?.length)) return null;
  const topic = first?.topic === 'operation' && !isOperating(application) ? 'error' : first?.topic;
  const tone = TONES[topic ?? ''] ?? (healthOf(application) === 'Degraded' ? 'bad' : 'warn');
  return (
    <section aria-label="Why">
      <Notice tone={tone}>
        <p>
          <strong>Why: </strong>
          {first ? <Reason reason={first} /> : data.summary}
        </p>
        {others.length > 0 && (
          <details>
            <summary>{counted(others.length, 'more reason')}</summary>
            <ul className="bullets">
              {others.slice(0, 50).map((reason, index) => (
                <li key={index}>
                  <Reason reason={reason} />
                </li>
              ))}
            </ul>
          </details>
        )}
      </Notice>
    </section>
  );
}
