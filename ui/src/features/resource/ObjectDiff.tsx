import { useMemo } from 'react';
import type { ResourceDiff } from '../../api/generated';
import { useFirst } from '../../components/Data';
import { Diff } from '../../components/Diff';
import { Time } from '../../components/Time';
import { parseManifest } from '../../domain/objects';

const isAbsent = (json?: string) => !json || json === 'null';

export const differs = ({ hook, modified, liveState, targetState }: ResourceDiff) =>
  !hook && (Boolean(modified) || isAbsent(liveState) !== isAbsent(targetState));

export function ObjectDiff({ diff }: { diff: ResourceDiff }) {
  const { normalizedLiveState, predictedLiveState, targetState, changedFields } = diff;
  const before = useMemo(() => parseManifest(normalizedLiveState), [normalizedLiveState]);
  const after = useMemo(
    () =>
      isAbsent(targetState)
        ? undefined
        : parseManifest(isAbsent(predictedLiveState) ? targetState : predictedLiveState),
    [predictedLiveState, targetState],
  );
  const [fields, more] = useFirst(changedFields ?? [], 8);
  return (
    <>
      {fields.length > 0 && (
        <ul className="bullets" aria-label="Fields that differ">
          {fields.map(({ path, manager, time }) => (
            <li key={path} className="text">
              <code>{path}</code>{' '}
              <span className="muted">
                {manager ? (
                  <>
                    was last changed by{' '}
                    <strong>
                      <bdi>{manager}</bdi>
                    </strong>{' '}
                    <Time value={time} />
                  </>
                ) : (
                  'is set by nobody in the cluster'
                )}
              </span>
            </li>
          ))}
        </ul>
      )}
      {more}
      <Diff before={before} after={after} fields={changedFields} />
    </>
  );
}
