import { RefreshCw } from 'lucide-react';
import { Link } from 'wouter';
import type { Activity, Application } from '../../api/generated';
import { useCanOn, useSettings } from '../../api/permissions';
import { Button } from '../../components/Button';
import { Time } from '../../components/Time';
import { isRequested, lastOperationOf } from '../../domain/activity';
import { isDeleting, isOperating, pathOf, refOf, sourceLabel, sourcesOf } from '../../domain/application';

export interface ItemActions {
  onToggle: (application: Application) => void;
  onSync: (application: Application) => void;
}

export interface ItemProps extends ItemActions {
  application: Application;
  activity?: Activity;
  isSelected: boolean;
}

export function SelectBox({ application, isSelected, onToggle }: ItemProps) {
  return (
    <input
      type="checkbox"
      aria-label={`Select ${application.metadata.name}`}
      checked={isSelected}
      onChange={() => onToggle(application)}
    />
  );
}

export function NameLink({ application }: { application: Application }) {
  const { name, namespace } = application.metadata;
  const label = namespace === useSettings().controllerNamespace ? name : `${namespace}/${name}`;
  return (
    <Link href={pathOf(refOf(application))} className="app-name clip" title={label}>
      {label}
    </Link>
  );
}

export function SyncButton({ application, onSync }: ItemProps) {
  if (!useCanOn(application, 'sync') || isOperating(application) || isDeleting(application)) return null;
  return (
    <Button
      tone="quiet"
      icon={RefreshCw}
      label={`Sync ${application.metadata.name}`}
      onClick={() => onSync(application)}
    />
  );
}

export function OperationTime({ application, activity }: ItemProps) {
  if (isDeleting(application)) return <Time value={application.metadata.deletionTimestamp} />;
  return !isRequested(application) && <Time value={lastOperationOf(application, activity)?.at} />;
}

export function sourceText({ spec }: Application): string {
  const [first, ...others] = sourcesOf(spec);
  if (!first) return 'No source';
  return `${sourceLabel(first)} @ ${first.targetRevision || 'HEAD'}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

export const errorOf = ({ status }: Application) => status?.conditions?.find(({ type }) => type.endsWith('Error'));
