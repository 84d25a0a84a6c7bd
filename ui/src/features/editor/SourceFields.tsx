import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useCall } from '../../api/queries';
import { Button } from '../../components/Button';
import { Card } from '../../components/Data';
import { SelectField } from '../../components/Field';
import { useSettled } from '../../components/hooks';
import { Segments } from '../../components/Navigation';
import { Notice } from '../../components/Notice';
import { textAt, valueAt, type Path } from '../../domain/objects';
import type { Edit } from './document';
import { Text, useForm } from './fields';
import { PluginFields } from './PluginFields';
import { switchOrigin, switchTool, TOOLS, toolsFor, toolsOf, type Aside, type Switch, type Tool } from './sources';
import { DirectoryFields, HelmFields, KustomizeFields } from './ToolFields';

const TOOL_FIELDS = { directory: DirectoryFields, helm: HelmFields, kustomize: KustomizeFields, plugin: PluginFields };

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
  const source = valueAt(value, path);
  const [present] = toolsOf(source);
  // The tab is only what is looked at. It follows the YAML when that gets another tool's settings.
  const [view, setView] = useState<{ tool?: Tool; present?: Tool }>({ tool: present, present });
  if (present !== view.present) setView({ tool: present ?? view.tool, present });
  const tools = toolsFor(isChart);
  const tool = tools.find((one) => one === view.tool) ?? (isChart ? 'helm' : 'directory');
  const rival = toolsOf(source).find((other) => other !== tool);
  const [aside, setAside] = useState<Aside>({});
  const ToolFields = TOOL_FIELDS[tool];
  const suggestions = useSuggestions(
    textAt(value, at('repoURL')),
    isChart,
    textAt(value, at('targetRevision')) || 'HEAD',
    useSettled(textAt(value, ['spec', 'project'])),
  );

  function make({ edits, aside }: Switch) {
    setAside(aside);
    edit(...edits.map(([field, next]): Edit => [[...path, ...field], next]));
  }
  const takeTool = (
    <Button onClick={() => make(switchTool(source, aside, tool))}>
      {rival ? `Use ${TOOLS[tool]} instead` : 'Bring them back'}
    </Button>
  );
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
          onChange={(origin) => make(switchOrigin(source, aside, origin === 'chart' ? 'chart' : 'path'))}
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
      <div className="row">
        <Segments
          label="Settings for"
          value={tool}
          onChange={(tool) => setView({ tool, present })}
          options={tools.map((one) => [one, TOOLS[one]])}
        />
        {!present && !isChart && <small>Without settings, the files at the path decide.</small>}
      </div>
      {rival ? (
        <Notice tone="muted" action={takeTool}>
          This source has {TOOLS[rival]} settings, and can have those of one tool only.
        </Notice>
      ) : (
        <>
          {!present && aside[tool] !== undefined && (
            <Notice tone="muted" action={takeTool}>
              You have taken this source's {TOOLS[tool]} settings out.
            </Notice>
          )}
          <ToolFields source={path} />
        </>
      )}
    </Card>
  );
}
