import { useState } from 'react';
import { serverUrl } from '../../api/client';
import type { Application } from '../../api/generated';
import { useSettings } from '../../api/permissions';
import { CopyButton } from '../../components/Button';
import { Card } from '../../components/Data';
import { Segments } from '../../components/Navigation';
import { healthOf, refOf, revisionsOf, syncOf } from '../../domain/application';
import { badgePath, badgeSnippets } from './badge';

export function BadgeCard({ application }: { application: Application }) {
  const [app, settings] = [refOf(application), useSettings()];
  const [format, setFormat] = useState<'markdown' | 'url'>('markdown');
  if (!settings.statusBadgeEnabled) return null;
  const snippet = badgeSnippets(app, settings, document.baseURI)[format];
  // The server ignores `at`. It makes the browser load the image again when the status changes.
  const at = [
    healthOf(application),
    syncOf(application),
    ...revisionsOf(application.status?.operationState?.syncResult),
  ].join();
  return (
    <Card title="Status badge">
      {/* The page may load images only from its own server, whatever the badge's public address is. */}
      <img
        className="badge-image"
        alt={`Status badge of ${app.name}`}
        src={serverUrl(`${badgePath(app)}&${new URLSearchParams({ at })}`)}
      />
      <div className="row">
        <Segments
          label="Format"
          value={format}
          onChange={setFormat}
          options={[
            ['markdown', 'Markdown'],
            ['url', 'URL'],
          ]}
        />
        <CopyButton text={snippet} label="Copy the badge" />
      </div>
      <pre>{snippet}</pre>
    </Card>
  );
}
