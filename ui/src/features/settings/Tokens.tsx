import { Plus } from 'lucide-react';
import { useEffect, useState } from 'react';
import { Button, CopyButton } from '../../components/Button';
import { Table, type Column } from '../../components/Data';
import { ActionDialog, Dialog } from '../../components/Dialog';
import { SelectField, TextField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import { Opener } from '../../components/Opener';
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
  invalidBecause?: string;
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

function useNowInSeconds() {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  return now / 1000;
}

const keyOf = ({ id, issuedAt }: Token) => `${id} ${issuedAt}`;

const NAME_AND_ISSUE: Column<Token>[] = [
  ['Token', ({ id }) => <code className="text">{id}</code>],
  ['Issued', ({ issuedAt = 0 }) => <Time value={Number(issuedAt) * 1000} />],
];

export function Tokens({ owner, tokens, create, revoke }: Props) {
  const [secret, setSecret] = useState<string>();
  const forget = () => setSecret(undefined);
  const now = useNowInSeconds();
  const whyInvalid = ({ invalidBecause, expiresAt }: Token) =>
    invalidBecause || (expiresAt && expiresAt <= now ? 'it has expired' : '');
  const [live, dead] = [tokens.filter((token) => !whyInvalid(token)), tokens.filter(whyInvalid)];
  const action = (verb: string, effect: string): Column<Token> => [
    'Actions',
    (token) =>
      revoke && (
        <Remove isCompact verb={verb} what={`the token ${token.id}`} run={() => revoke(token)}>
          {effect}
        </Remove>
      ),
  ];
  return (
    <>
      {live.length > 0 && (
        <Table
          label={`Tokens of ${owner}`}
          rows={live}
          keyOf={keyOf}
          columns={[
            ...NAME_AND_ISSUE,
            ['Expires', ({ expiresAt }) => (expiresAt ? <Time value={Number(expiresAt) * 1000} /> : 'Never')],
            action('Revoke', 'Whatever uses it loses access at once.'),
          ]}
        />
      )}
      {dead.length > 0 && (
        <>
          <h3>No longer valid</h3>
          <Table
            label={`Invalid tokens of ${owner}`}
            rows={dead}
            keyOf={keyOf}
            columns={[
              ...NAME_AND_ISSUE,
              ['Because', whyInvalid],
              action('Remove', 'It is refused already, and will never work again.'),
            ]}
          />
        </>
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
