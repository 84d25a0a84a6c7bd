import { Plus, Signature } from 'lucide-react';
import { call } from '../../api/client';
import { useCan } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Table } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { TextField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { POLLED, Remove, useTexts } from './shared';

function AddDialog({ onClose }: { onClose: () => void }) {
  const [{ keyData }, bind] = useTexts({ keyData: '' });
  const run = () =>
    call('gpgkey.Create', { publickey: { keyID: '', keyData }, upsert: true }).then(() => reload('gpgkey.List'));
  return (
    <ActionDialog title="Add a signing key" verb="Add" run={run} onClose={onClose}>
      <TextField
        label="Public key"
        rows={10}
        required
        takesFocus
        hint="As gpg --export --armor prints it. It takes the place of an older copy of the same key."
        {...bind('keyData')}
      />
    </ActionDialog>
  );
}

export function SigningKeys() {
  const canDelete = useCan('gpgkeys', 'delete', '');
  return (
    <>
      <PageHead title="Signing keys">
        {useCan('gpgkeys', 'create', '') && (
          <Opener tone="primary" icon={Plus} dialog={(close) => <AddDialog onClose={close} />}>
            Add a key
          </Opener>
        )}
      </PageHead>
      <Loaded query={useCall('gpgkey.List', {}, POLLED)}>
        {({ items }) =>
          items?.length ? (
            <Table
              label="Signing keys"
              rows={items}
              keyOf={({ keyID }) => keyID}
              columns={[
                [
                  'Key',
                  ({ keyID, fingerprint }) => (
                    <>
                      <strong className="text">{keyID}</strong>
                      <small className="text block">{fingerprint}</small>
                    </>
                  ),
                ],
                ['Owner', ({ owner }) => <span className="text">{owner}</span>],
                ['Type', ({ subType }) => subType],
                [
                  'Actions',
                  ({ keyID }) =>
                    canDelete && (
                      <Remove
                        isCompact
                        verb="Remove"
                        what={`the key ${keyID}`}
                        run={() => call('gpgkey.Delete', { keyID }).then(() => reload('gpgkey.List'))}
                      >
                        In a project that asks for signatures, commits that this key signed are no longer synced.
                      </Remove>
                    ),
                ],
              ]}
            />
          ) : (
            <Empty icon={Signature} title="No signing keys" />
          )
        }
      </Loaded>
      <p className="muted">
        A project that lists keys under <code>signatureKeys</code> syncs only commits that one of those GPG keys signed.
      </p>
    </>
  );
}
