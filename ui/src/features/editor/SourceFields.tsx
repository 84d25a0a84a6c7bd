import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { Card } from '../../components/Data';
import { SelectField } from '../../components/Field';
import { useSettled } from '../../components/hooks';
import { Segments } from '../../components/Navigation';
import { textAt, valueAt, type Path } from '../../domain/objects';
import { toolOf, TOOLS, type Tool } from './application';
import type { Edit } from './document';
import { Text, useForm } from './fields';
import { DirectoryFields, HelmFields, KustomizeFields } from './ToolFields';

const TOOL_FIELDS = { directory: DirectoryFields, helm: HelmFields, kustomize: KustomizeFields };

/** Only registered repositories are asked, so that a half-typed address is never contacted. */
function useSuggestions(repo: string, isChart: boolean, revision: string, appProject: string) {
  const repositories = useCall('repository.ListRepositories', { fields: 'items.repo,items.project' }).data?.items ?? [];
  const known = repositories.find((repository) => repository.repo === repo);
  const [request, options] = [
    { repo, appProject: known?.project },
    { staleTime: 60_000, retry: false },
  ];
  const refs = useCall('repository.ListRefs', request, { ...options, enabled: Boolean(known) && !isChart }).data;
  const revisions = isChart ? [] : ['HEAD', ...(refs?.branches ?? []), ...(refs?.tags ?? [])];
  const enabled = Boolean(refs) && revisions.includes(revision);
  const found = useCall('repository.ListApps', { repo, revision, appProject }, { ...options, enabled }).data?.items;
  return { paths: found?.map(({ path = '' }) => path), repositories: repositories.map(({ repo }) => repo), revisions };
}

export function SourceFields({ path, title, onRemove }: { path: Path; title: string; onRemove?: () => void }) {
  const { value, edit } = useForm();
  const at = (...field: string[]) => [...path, ...field];
  const isChart = valueAt(value, at('chart')) !== undefined;
  const present = toolOf(value, path);
  const [chosen, setChosen] = useState<Tool>(present ?? 'directory');
  if (present && present !== chosen) setChosen(present);
  const tool = isChart ? 'helm' : chosen;
  const ToolFields = TOOL_FIELDS[tool];
  const suggestions = useSuggestions(
    textAt(value, at('repoURL')),
    isChart,
    textAt(value, at('targetRevision')) || 'HEAD',
    useSettled(textAt(value, ['spec', 'project'])),
  );

  // A source may have the settings of one tool only.
  const dropOthers = (kept: Tool) =>
    TOOLS.filter((other) => other !== kept).map((other): Edit => [at(other), undefined]);
  const setOrigin = (origin: string) =>
    origin === 'chart'
      ? edit([at('path'), undefined], [at('chart'), ''], [at('targetRevision'), ''], ...dropOthers('helm'))
      : edit([at('chart'), undefined], [at('path'), ''], [at('targetRevision'), 'HEAD']);
  const setTool = (next: Tool) => {
    setChosen(next);
    edit(...dropOthers(next));
  };
  return (
    <Card
      title={title}
      action={onRemove && <Button tone="quiet" icon={Trash2} label={`Remove ${title}`} onClick={onRemove} />}
    >
      <Text
        path={at('repoURL')}
        label="Repository URL"
        required
        placeholder="https://git.example.com/shop.git"
        suggestions={suggestions.repositories}
      />
      <div className="columns">
        <SelectField
          label="Read"
          options={[
            ['path', 'A path'],
            ['chart', 'A Helm chart'],
          ]}
          value={isChart ? 'chart' : 'path'}
          onChange={setOrigin}
        />
        {isChart ? (
          <Text path={at('chart')} label="Chart" required />
        ) : (
          <Text
            path={at('path')}
            label="Path"
            placeholder="deploy, or . for the root"
            required={!onRemove}
            suggestions={suggestions.paths}
          />
        )}
        <Text
          path={at('targetRevision')}
          label={isChart ? 'Chart version' : 'Revision'}
          placeholder={isChart ? '1.2.*' : 'HEAD'}
          stays
          suggestions={suggestions.revisions}
        />
        {onRemove && <Text path={at('ref')} label="Reference name" hint="Other sources reach its files as $NAME/…" />}
      </div>
      {!isChart && (
        <div className="row">
          <Segments
            label="Settings for"
            value={tool}
            onChange={setTool}
            options={[
              ['directory', 'Directory'],
              ['helm', 'Helm'],
              ['kustomize', 'Kustomize'],
            ]}
          />
          <small>
            {present ? 'Choosing another removes these settings.' : 'Without settings, the files at the path decide.'}
          </small>
        </div>
      )}
      <ToolFields at={(...field) => at(tool, ...field)} />
    </Card>
  );
}
