import { Plus } from 'lucide-react';
import { useState } from 'react';
import { Button, CopyButton } from '../../components/Button';
import { Table } from '../../components/Data';
import { ActionDialog, Dialog } from '../../components/Dialog';
import { SelectField, TextField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { Status } from '../../components/Status';
import { Time } from '../../components/Time';
import { Remove, useTexts } from './shared';

const DAY = 86_400;
const LIFETIMES = [
  [String(DAY), 'A day'],
  [String(30 * DAY), '30 days'],
  [String(90 * DAY), '90 days'],
  [String(365 * DAY), 'A year'],
  ['0', 'Never'],
] as const;

/** Times are in seconds since 1970. */
export interface Token {
  id?: string;
  issuedAt?: number;
  expiresAt?: number;
}

interface Props {
  owner: string;
  tokens: Token[];
  /** Each is absent if the user may not. */
  create?: (id: string, expiresIn: number) => Promise<string | undefined>;
  revoke?: (token: Token) => Promise<unknown>;
}

function CreateDialog({
  owner,
  run,
  onClose,
}: {
  owner: string;
  run: (id: string, expiresIn: number) => Promise<unknown>;
  onClose: () => void;
}) {
  const [{ id, lifetime }, bind] = useTexts({ id: '', lifetime: String(90 * DAY) });
  return (
    <ActionDialog
      title={`New token for ${owner}`}
      verb="Create"
      run={() => run(id.trim(), Number(lifetime))}
      onClose={onClose}
    >
      <TextField
        label="Token name"
        hint="What it is for. Without one, it gets a random name."
        takesFocus
        {...bind('id')}
      />
      <SelectField label="Expires after" options={LIFETIMES} {...bind('lifetime')} />
    </ActionDialog>
  );
}

export function Tokens({ owner, tokens, create, revoke }: Props) {
  const [secret, setSecret] = useState<string>();
  const forget = () => setSecret(undefined);
  const expiry = ({ expiresAt }: Token) =>
    !expiresAt ? (
      'Never'
    ) : expiresAt * 1000 < Date.now() ? (
      <Status value="Disabled" label="Expired" />
    ) : (
      <Time value={expiresAt * 1000} />
    );
  return (
    <>
      {tokens.length > 0 && (
        <Table
          label={`Tokens of ${owner}`}
          rows={tokens}
          keyOf={({ id, issuedAt }) => `${id} ${issuedAt}`}
          columns={[
            ['Token', ({ id }) => <code className="text">{id}</code>],
            ['Issued', ({ issuedAt = 0 }) => <Time value={issuedAt * 1000} />],
            ['Expires', expiry],
            [
              'Actions',
              (token) =>
                revoke && (
                  <Remove isCompact verb="Revoke" what={`the token ${token.id}`} run={() => revoke(token)}>
                    Whatever uses it loses access at once.
                  </Remove>
                ),
            ],
          ]}
        />
      )}
      {create && (
        <div className="row">
          <Opener
            icon={Plus}
            dialog={(close) => (
              <CreateDialog
                owner={owner}
                run={(id, expiresIn) =>
                  create(id, expiresIn).then((token) => {
                    close();
                    setSecret(token);
                  })
                }
                onClose={close}
              />
            )}
          >
            New token
          </Opener>
        </div>
      )}
      {secret && (
        <Dialog title={`The new token of ${owner}`} onClose={forget}>
          <div className="dialog-body stack">
            <Notice tone="warn">Copy it now. It cannot be shown again.</Notice>
            <div className="secret">
              <code>{secret}</code>
              <CopyButton text={secret} label="Copy the token" />
            </div>
          </div>
          <div className="dialog-foot">
            <div className="row end">
              <Button onClick={forget}>Done</Button>
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}
