import { useEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import type { SessionGetUserInfoResponse as User } from '../../api/generated';
import { useSettings } from '../../api/permissions';
import { queryClient } from '../../api/queries';
import { Notice } from '../../components/Notice';
import { SessionEnded } from '../../components/SessionEnded';
import { useHasUnsaved } from '../../components/unsaved';
import './login.css';

const ABOUT_THE_SESSION: unknown[] = ['settings.Get', 'session.GetUserInfo'];

export const loginPath = () => `/login?${new URLSearchParams({ return_url: location.href })}`;

/** With anonymous access, the server goes on answering after a session has ended, so the page must notice by itself. */
export function SessionWatch({ user: { loggedIn, username = '' } }: { user: User }) {
  const [hasUnsaved, isAdmitted] = [useHasUnsaved(), Boolean(useSettings().controllerNamespace)];
  const [wasLoggedIn, setWasLoggedIn] = useState(false);
  if (loggedIn && !wasLoggedIn) setWasLoggedIn(true);
  // What an earlier user read and could do must go, but not from under a form.
  const reader = useRef(username);
  useEffect(() => {
    if (hasUnsaved || reader.current === username) return;
    reader.current = username;
    void queryClient.resetQueries({ predicate: ({ queryKey }) => !ABOUT_THE_SESSION.includes(queryKey[0]) });
  }, [username, hasUnsaved]);
  if (loggedIn || !wasLoggedIn || !isAdmitted) return null;
  if (hasUnsaved) return <SessionEnded />;
  return (
    <div className="session-ended">
      <Notice
        tone="warn"
        role="alert"
        action={
          <Link className="button" href={loginPath()}>
            Log in again
          </Link>
        }
      >
        <strong>Your session has ended.</strong> You now see what anonymous users may see.
      </Notice>
    </div>
  );
}
