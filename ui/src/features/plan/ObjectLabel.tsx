import { qualifiedName, type ObjectName } from '../../domain/objects';

export function ObjectLabel({ object }: { object: ObjectName }) {
  return (
    <span className="text">
      <span className="muted">{object.kind}</span> <strong>{qualifiedName(object)}</strong>
    </span>
  );
}
