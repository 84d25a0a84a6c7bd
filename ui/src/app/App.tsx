import { Compass } from 'lucide-react';
import { lazy } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { useCall } from '../api/queries';
import { PageHead } from '../components/Navigation';
import { Empty, ErrorNotice, Loading } from '../components/Notice';
import { SessionEnded } from '../components/SessionEnded';
import { useHasUnsaved } from '../components/unsaved';
import { ApplicationsPage } from '../features/applications/ApplicationsPage';
import { LoginPage } from '../features/session/LoginPage';
import { Shell } from './Shell';

const ApplicationPage = lazy(() => import('../features/application/ApplicationPage'));
const EditorPage = lazy(() => import('../features/editor/EditorPage'));
const ApprovalsPage = lazy(() => import('../features/approvals/ApprovalsPage'));
const SettingsPage = lazy(() => import('../features/settings/SettingsPage'));

const POLL_MS = 60_000;

function NotFound() {
  return (
    <div className="page">
      <PageHead title="Not found" />
      <Empty
        icon={Compass}
        title="There is no page at this address"
        action={<Link href="/applications">Go to the Applications</Link>}
      />
    </div>
  );
}

export function App() {
  const [path] = useLocation();
  const hasUnsaved = useHasUnsaved();
  const settings = useCall('settings.Get', {}, { staleTime: Infinity, refetchInterval: POLL_MS });
  // The server renews the cookie on a request near its expiry, and a hidden tab makes no other.
  const user = useCall('session.GetUserInfo', {}, { refetchInterval: POLL_MS, refetchIntervalInBackground: true });
  if (!settings.data || !user.data) {
    const error = settings.error ?? user.error;
    return (
      <main className="page">
        {error ? <ErrorNotice error={error} retry={() => location.reload()} /> : <Loading />}
      </main>
    );
  }
  if (path === '/login') return <LoginPage settings={settings.data} />;
  // The server tells its namespace only to those whom it admits, which may include anonymous users.
  const controlPlane = settings.data.controllerNamespace;
  if (!controlPlane && !hasUnsaved)
    return <Redirect replace href={`/login?${new URLSearchParams({ return_url: location.href })}`} />;
  return (
    <Shell user={user.data}>
      {!controlPlane && <SessionEnded />}
      <Switch>
        <Route path="/">
          <Redirect replace href="/applications" />
        </Route>
        <Route path="/applications">
          <ApplicationsPage />
        </Route>
        <Route path="/new">
          <EditorPage />
        </Route>
        <Route path="/applications/:name">
          {({ name }) => <Redirect replace href={`/applications/${controlPlane}/${name}${location.search}`} />}
        </Route>
        <Route path="/applications/:namespace/:name">
          {({ namespace, name }) => (
            <ApplicationPage key={`${namespace}/${name}`} name={name} appNamespace={namespace} />
          )}
        </Route>
        <Route path="/applications/:namespace/:name/edit">
          {({ namespace, name }) => (
            <EditorPage key={`${namespace}/${name}`} edited={{ name, appNamespace: namespace }} />
          )}
        </Route>
        <Route path="/approvals">
          <ApprovalsPage />
        </Route>
        <Route path="/settings/:section?/:item?">
          {({ section, item }) => <SettingsPage section={section} item={item} />}
        </Route>
        <Route>
          <NotFound />
        </Route>
      </Switch>
    </Shell>
  );
}
