import { KeyRound } from 'lucide-react';
import { call, serverUrl } from '../../api/client';
import type { Account } from '../../api/generated';
import { useCan, useSettings } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Card, chips, Facts } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { TextField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { Status } from '../../components/Status';
import { toast } from '../../components/Toasts';
import { isSignedOn } from '../session/signOn';
import { POLLED, useTexts } from './shared';
import { Tokens, type Token } from './Tokens';

/** `own` is the user's local account. Someone who signed on elsewhere has none. */
function PasswordDialog({ name, own, onClose }: { name: string; own?: string; onClose: () => void }) {
  const [{ currentPassword, newPassword, repeated }, bind] = useTexts({
    currentPassword: '',
    newPassword: '',
    repeated: '',
  });
  async function run() {
    if (newPassword !== repeated) throw new Error('The two new passwords differ.');
    await call('account.UpdatePassword', { name, currentPassword, newPassword });
    if (name === own) location.assign(serverUrl('login'));
    else {
      await reload('account.ListAccounts');
      toast(`The password of ${name} is changed.`);
    }
  }
  return (
    <ActionDialog title={`Change the password of ${name}`} verb="Change" isUnsaved={false} run={run} onClose={onClose}>
      <p>This ends the account’s sessions and its tokens.</p>
      {own && (
        <TextField
          label="Your present password"
          type="password"
          autoComplete="current-password"
          required
          takesFocus
          {...bind('currentPassword')}
        />
      )}
      <TextField
        label="New password"
        type="password"
        autoComplete="new-password"
        required
        hint={
          <>
            It must match <code>{useSettings().passwordPattern}</code>
          </>
        }
        {...bind('newPassword')}
      />
      <TextField
        label="New password again"
        type="password"
        autoComplete="new-password"
        required
        {...bind('repeated')}
      />
    </ActionDialog>
  );
}

function AccountCard({
  account: { name = '', enabled, capabilities = [], tokens },
  own,
}: {
  account: Account;
  own?: string;
}) {
  const canUpdate = useCan('accounts', 'update', name) || name === own;
  async function create(id: string, expiresIn: number) {
    const { token } = await call('account.CreateToken', { name, id, expiresIn });
    await reload('account.ListAccounts');
    return token;
  }
  const revoke = ({ id, issuedAt }: Token) =>
    call('account.DeleteToken', { name, id, issuedAt }).then(() => reload('account.ListAccounts'));
  const password = canUpdate && capabilities.includes('login') && (
    <Opener icon={KeyRound} dialog={(close) => <PasswordDialog name={name} own={own} onClose={close} />}>
      Change password
    </Opener>
  );
  return (
    <Card title={name} action={password}>
      <div className="row">
        <Status value={enabled ? 'Enabled' : 'Disabled'} />
        {chips(capabilities)}
      </div>
      <Tokens
        owner={name}
        tokens={tokens ?? []}
        create={canUpdate && capabilities.includes('apiKey') ? create : undefined}
        revoke={canUpdate ? revoke : undefined}
      />
    </Card>
  );
}

export function Accounts() {
  const user = useCall('session.GetUserInfo', {}).data;
  const isLocal = !user || !isSignedOn(user);
  return (
    <>
      <PageHead title="Accounts" />
      {user?.loggedIn && (
        <Card title="You">
          <Facts
            facts={[
              ['User', user.username],
              ['Logged in by', isLocal ? 'Password' : user.iss],
              ['Groups', chips(user.groups)],
            ]}
          />
        </Card>
      )}
      <Loaded query={useCall('account.ListAccounts', {}, POLLED)}>
        {({ items }) =>
          items?.map((account) => (
            <AccountCard key={account.name} account={account} own={isLocal ? user?.username : undefined} />
          ))
        }
      </Loaded>
      <p className="muted">
        An account is declared in <code>argocd-cm</code>, as <code>accounts.NAME: login, apiKey</code>. Only one with{' '}
        <code>apiKey</code> can have tokens.
      </p>
    </>
  );
}
