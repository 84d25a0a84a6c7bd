import type { PreviewKept } from '../../api/generated';
import { useFirst } from '../../components/Data';
import { keyOf } from '../../domain/objects';
import { ObjectLabel } from './ObjectLabel';

/** The objects that stay, each with its reason. */
export function KeptList({ kept, atFirst }: { kept: PreviewKept[]; atFirst: number }) {
  const [shown, more] = useFirst(kept, atFirst);
  return (
    <>
      <ul>
        {shown.map((object) => (
          <li key={keyOf(object)} className="change-text kept">
            <ObjectLabel object={object} />
            <small className="text">{object.reason}</small>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
