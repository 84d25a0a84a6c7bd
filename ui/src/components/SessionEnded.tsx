import { useEffect, useState } from 'react';
import { serverUrl } from '../api/client';
import { queryClient, useCall } from '../api/queries';
import { Button } from './Button';
import { Dialog } from './Dialog';

const POLL = { refetchInterval: 2000 };

/** Stands in for the login page while a form holds unsaved input. A login in another tab sets this tab's cookie too. */
export function SessionEnded() {
  const [isOpen, setOpen] = useState(true);
  useCall('settings.Get', {}, POLL);
  useCall('session.GetUserInfo', {}, POLL);
  // What failed while nobody was logged in is read again.
  useEffect(() => () => void queryClient.invalidateQueries({ predicate: ({ state }) => Boolean(state.error) }), []);
  const logIn = (
    <a className="button primary" href={serverUrl('login')} target="_blank" rel="noreferrer" data-autofocus>
      Log in, in a new tab
    </a>
  );
  if (!isOpen) return <div className="page row">Your session has ended. {logIn}</div>;
  return (
    <Dialog title="Your session has ended" onClose={() => setOpen(false)}>
      <p className="dialog-body">What you have entered is still here. Log in again, then come back and save it.</p>
      <div className="dialog-foot">
        <div className="row end">
          <Button onClick={() => setOpen(false)}>Not now</Button>
          {logIn}
        </div>
      </div>
    </Dialog>
  );
}
