import { Redirect } from 'wouter';
import { useRights } from '../../api/permissions';
import { useCall } from '../../api/queries';
import { Tabs } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { Accounts } from './Accounts';
import { ApplicationSets } from './ApplicationSets';
import { Certificates } from './Certificates';
import { Clusters } from './Clusters';
import { Policies } from './Policies';
import { Projects } from './Projects';
import { Repositories } from './Repositories';
import { SigningKeys } from './SigningKeys';
import './settings.css';

/** A section is offered to those who may read some of its `resource`. Everyone has an account of their own. */
const SECTIONS = [
  { id: 'projects', label: 'Projects', resource: 'projects', View: Projects },
  { id: 'repos', label: 'Repositories', resource: 'repositories', View: Repositories },
  { id: 'certs', label: 'Certificates', resource: 'certificates', View: Certificates },
  { id: 'gpgkeys', label: 'Signing keys', resource: 'gpgkeys', View: SigningKeys },
  { id: 'clusters', label: 'Clusters', resource: 'clusters', View: Clusters },
  { id: 'applicationsets', label: 'ApplicationSets', resource: 'applicationsets', View: ApplicationSets },
  { id: 'policies', label: 'Policies', resource: 'changepolicies', View: Policies },
  { id: 'accounts', label: 'Accounts', View: Accounts },
];

export default function SettingsPage({ section, item }: { section?: string; item?: string }) {
  const version = useCall('version.Version', {}, { staleTime: Infinity }).data?.Version;
  return (
    <Loaded query={useRights()}>
      {({ somewhere }) => {
        const offered = SECTIONS.filter(({ resource }) => !resource || somewhere?.includes(`${resource}:get`));
        const current = offered.find(({ id }) => id === section);
        if (!current) return <Redirect replace href={`/settings/${offered[0]?.id}`} />;
        return (
          <div className="page settings">
            <div className="settings-side">
              <Tabs
                label="Settings"
                current={current.id}
                tabs={offered.map((tab) => ({ ...tab, href: `/settings/${tab.id}` }))}
              />
              <small className="text">{version}</small>
            </div>
            <div className="stack">
              <current.View key={item} item={item} />
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
