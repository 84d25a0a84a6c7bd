import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { call, serverUrl } from '../../api/client';
import type { Settings } from '../../api/generated';
import { Logo } from '../../app/Logo';
import { Button } from '../../components/Button';
import { TextField } from '../../components/Field';
import { useTitle, useUrlParams } from '../../components/hooks';
import { ErrorNotice, Notice } from '../../components/Notice';
import { returnUrl } from './returnUrl';
import { providerName } from './signOn';
import './login.css';

export function LoginPage({ settings }: { settings: Settings }) {
  useTitle('Log in');
  const [provider, { userLoginsDisabled }] = [providerName(settings), settings];
  const { params } = useUrlParams();
  const target = returnUrl(params.get('return_url'), document.baseURI);
  const [username, setUsername] = useState('');
  const [password, setPassword] = useState('');
  const logIn = useMutation({
    mutationFn: () => call('session.Create', { username: username.trim(), password }),
    // A fresh load leaves nothing of an earlier user in memory.
    onSuccess: () => location.replace(target),
  });
  return (
    <main className="login">
      <div className="card stack">
        <Logo size={44} />
        <h1>Log in to Windlass</h1>
        <ErrorNotice error={logIn.error ?? (params.has('error') && `Single sign-on failed: ${params.get('error')}`)} />
        {provider && (
          <a className="button primary" href={serverUrl(`auth/login?${new URLSearchParams({ return_url: target })}`)}>
            <span className="clip">
              Log in with <bdi>{provider}</bdi>
            </span>
          </a>
        )}
        {provider && !userLoginsDisabled && <p className="login-or">or</p>}
        {!userLoginsDisabled && (
          <form
            className="stack"
            onSubmit={(event) => {
              event.preventDefault();
              logIn.mutate();
            }}
          >
            <TextField
              label="Username"
              value={username}
              onChange={setUsername}
              autoComplete="username"
              required
              takesFocus={!provider}
            />
            <TextField
              label="Password"
              type="password"
              value={password}
              onChange={setPassword}
              autoComplete="current-password"
              required
            />
            <Button type="submit" tone={provider ? undefined : 'primary'} isBusy={logIn.isPending || logIn.isSuccess}>
              Log in
            </Button>
          </form>
        )}
        {!provider && userLoginsDisabled && (
          <Notice tone="warn">
            No way to log in is set up. Enable an account, or set <code>oidc.config</code> or <code>dex.config</code>,
            in <code>argocd-cm</code>.
          </Notice>
        )}
      </div>
    </main>
  );
}
