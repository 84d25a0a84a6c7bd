import { Boxes, Hand, KeyRound, LogIn, LogOut, Monitor, Moon, Settings, Sun, UserRound, WifiOff } from 'lucide-react';
import { Suspense, useRef, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { call, serverUrl } from '../api/client';
import type { SessionGetUserInfoResponse as User } from '../api/generated';
import { useLostSince } from '../api/live';
import { useCall } from '../api/queries';
import { Button } from '../components/Button';
import { Menu } from '../components/Navigation';
import { Loading } from '../components/Notice';
import { toastError } from '../components/Toasts';
import { useStore } from '../domain/store';
import { formatCount } from '../domain/words';
import { loginPath, SessionWatch } from '../features/session/SessionWatch';
import { isSignedOn } from '../features/session/signOn';
import { Banner } from './Banner';
import { Boundary } from './Boundary';
import { HelpMenu } from './HelpMenu';
import { Logo } from './Logo';
import { theme } from './theme';
import { useArrival } from './useArrival';
import { useFleetWatch } from './useFleetWatch';
import './shell.css';

const THEMES = [
  ['system', 'As the device', Monitor],
  ['light', 'Light', Sun],
  ['dark', 'Dark', Moon],
] as const;

function ThemeMenu() {
  const current = useStore(theme);
  return (
    <Menu tone="quiet" label="Theme" icon={THEMES.find(([name]) => name === current)?.[2] ?? Monitor}>
      {THEMES.map(([name, label, icon]) => (
        <Button key={name} icon={icon} aria-pressed={name === current} onClick={() => theme.set(name)}>
          {label}
        </Button>
      ))}
    </Menu>
  );
}

function UserMenu({ user }: { user: User }) {
  if (!user.loggedIn) {
    return (
      <Link className="button quiet" href={loginPath()}>
        <LogIn />
        Log in
      </Link>
    );
  }
  // Either way the page loads anew, so nothing that this user read stays in memory.
  const logOut = () =>
    isSignedOn(user)
      ? location.assign(serverUrl('auth/logout'))
      : call('session.Delete', {}).then(() => location.assign(serverUrl('login')), toastError);
  return (
    <Menu
      tone="quiet"
      icon={UserRound}
      label={`Account of ${user.username}`}
      text={<bdi className="user-name clip">{user.username}</bdi>}
    >
      <Link className="button" href="/settings/accounts">
        <KeyRound />
        Account and tokens
      </Link>
      <Button icon={LogOut} onClick={logOut}>
        Log out
      </Button>
    </Menu>
  );
}

export function Shell({ user, children }: { user: User; children: ReactNode }) {
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const isRefused = Boolean(useFleetWatch());
  const lostSince = useLostSince();
  const held = useCall('approval.List', { brief: true, limit: 1 }).data?.total ?? 0;
  const section = path.split('/')[1];
  const current = (name: string) => ((section === 'new' ? 'applications' : section) === name ? 'page' : undefined);
  useArrival(path, main);
  const isLive = lostSince === undefined && !isRefused;
  return (
    <>
      <header className="top">
        <div className="top-bar">
          <Button className="skip" onClick={() => main.current?.focus()}>
            Skip to the content
          </Button>
          <Link href="/applications" className="brand" aria-label="Windlass">
            <Logo size={26} />
            <span>Windlass</span>
          </Link>
          <nav aria-label="Main">
            <Link href="/applications" aria-current={current('applications')}>
              <Boxes />
              Applications
            </Link>
            <Link href="/approvals" aria-current={current('approvals')}>
              <Hand />
              Approvals {held > 0 && <span className="count held">{formatCount(held)}</span>}
            </Link>
            <Link href="/settings" aria-current={current('settings')}>
              <Settings />
              Settings
            </Link>
          </nav>
          <span className={`live ${isLive ? 'good' : 'bad'}`}>{isLive ? 'Live' : 'Not live'}</span>
          <HelpMenu />
          <ThemeMenu />
          <UserMenu user={user} />
        </div>
        {!isLive && (
          <p className="lost" role="alert">
            <WifiOff />
            <span>
              <strong>Connection lost.</strong> This page has not been updated
              {lostSince ? ` since ${new Date(lostSince).toLocaleTimeString()}` : ' lately'}. Reconnecting…
            </span>
          </p>
        )}
        <Banner edge="top" />
      </header>
      <main ref={main} tabIndex={-1}>
        <SessionWatch user={user} />
        <Boundary key={section}>
          <Suspense fallback={<Loading />}>{children}</Suspense>
        </Boundary>
      </main>
      <Banner edge="bottom" />
    </>
  );
}
