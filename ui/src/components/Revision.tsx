import { isCommit, shortRevision } from '../domain/application';
import { commitUrl } from '../domain/links';
import { ExternalLink } from './Navigation';

export function Revision({ revision, repository = '' }: { revision: string; repository?: string }) {
  const url = isCommit(revision) ? commitUrl(repository, revision) : undefined;
  const short = <code title={revision}>{shortRevision(revision)}</code>;
  return url ? <ExternalLink url={url}>{short}</ExternalLink> : short;
}
