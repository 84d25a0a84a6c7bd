import {
  Box,
  Boxes,
  CalendarClock,
  Container,
  Copy,
  Database,
  FileText,
  FolderOpen,
  Globe,
  HardDrive,
  KeyRound,
  Layers,
  Network,
  Play,
  Shield,
  UserRound,
  type LucideIcon,
} from 'lucide-react';

const KINDS: [LucideIcon, ...string[]][] = [
  [Boxes, 'Application', 'ApplicationSet'],
  [Layers, 'Deployment', 'Rollout', 'DaemonSet'],
  [Database, 'StatefulSet'],
  [Copy, 'ReplicaSet', 'ControllerRevision'],
  [Container, 'Pod'],
  [Play, 'Job'],
  [CalendarClock, 'CronJob'],
  [Network, 'Service', 'Endpoints', 'EndpointSlice'],
  [Globe, 'Ingress', 'HTTPRoute', 'Gateway'],
  [FileText, 'ConfigMap'],
  [KeyRound, 'Secret'],
  [HardDrive, 'PersistentVolumeClaim', 'PersistentVolume'],
  [FolderOpen, 'Namespace'],
  [UserRound, 'ServiceAccount'],
  [Shield, 'Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding', 'NetworkPolicy'],
];

export function KindIcon({ kind = '' }: { kind?: string }) {
  const Icon = KINDS.find((entry) => entry.includes(kind))?.[0] ?? Box;
  return (
    <span className="kind-icon">
      <Icon />
    </span>
  );
}
