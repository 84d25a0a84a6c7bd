import { useCall } from '../../api/queries';
import { isCommit, type AppRef } from '../../domain/application';
import { authorName, firstLine } from '../../domain/words';

/** The message and author of a commit of the first source. */
export function CommitLine({ app, revision = '' }: { app: AppRef; revision?: string }) {
  const options = { staleTime: Infinity, enabled: isCommit(revision) };
  const { data } = useCall('application.RevisionMetadata', { ...app, revision }, options);
  return (
    data && (
      <small className="clip" title={data.message}>
        <bdi>{firstLine(data.message)}</bdi> · <bdi>{authorName(data.author)}</bdi>
      </small>
    )
  );
}
