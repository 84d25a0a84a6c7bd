import { Plus, ShieldCheck } from 'lucide-react';
import { useState } from 'react';
import { call } from '../../api/client';
import type { RepositoryCertificate } from '../../api/generated';
import { useCan } from '../../api/permissions';
import { reload, useCall } from '../../api/queries';
import { Table } from '../../components/Data';
import { ActionDialog } from '../../components/Dialog';
import { CheckField, TextField } from '../../components/Field';
import { PageHead } from '../../components/Navigation';
import { Empty, Loaded } from '../../components/Notice';
import { Opener } from '../../components/Opener';
import { parseKnownHosts } from './knownHosts';
import { base64, POLLED, Remove, useTexts } from './shared';

const listAgain = () => reload('certificate.ListCertificates');

function AddDialog({ certType, onClose }: { certType: 'https' | 'ssh'; onClose: () => void }) {
  const [{ host, text }, bind] = useTexts({ host: '', text: '' });
  const [upsert, setUpsert] = useState(false);
  const isTls = certType === 'https';
  async function run() {
    const given = isTls ? [{ host: host.trim(), type: '', key: text }] : parseKnownHosts(text);
    const items = given.map(({ host, type, key }) => ({
      serverName: host,
      certType,
      certSubType: type,
      certData: base64(key),
      certInfo: '',
    }));
    await call('certificate.CreateCertificate', { certificates: { metadata: {}, items }, upsert });
    await listAgain();
  }
  return (
    <ActionDialog title={isTls ? 'Add a TLS certificate' : 'Add SSH host keys'} verb="Add" run={run} onClose={onClose}>
      {isTls ? (
        <>
          <TextField label="Host" required takesFocus placeholder="git.example.com" {...bind('host')} />
          <TextField
            label="Certificates"
            rows={8}
            required
            hint="PEM: the host’s own, or its authority’s. Never a private key."
            {...bind('text')}
          />
        </>
      ) : (
        <TextField
          label="Known hosts"
          rows={8}
          required
          takesFocus
          hint="Lines as ssh-keyscan HOST prints them. Compare the fingerprints with those that the host publishes."
          {...bind('text')}
        />
      )}
      <CheckField
        label={isTls ? 'Replace the host’s present certificates' : 'Replace a host’s present key of the same type'}
        value={upsert}
        onChange={setUpsert}
      />
    </ActionDialog>
  );
}

/** A host's certificates are stored, and removed, as one. So are its keys of one type. */
function entriesOf(all: RepositoryCertificate[], certType: string) {
  const entries = new Map<string, { host: string; subType: string; infos: string[] }>();
  for (const { serverName: host, certSubType, certInfo } of all.filter((found) => found.certType === certType)) {
    const subType = certType === 'ssh' ? certSubType : '';
    const key = `${host} ${subType}`;
    entries.set(key, { host, subType, infos: [...(entries.get(key)?.infos ?? []), certInfo] });
  }
  return [...entries.values()];
}

function Entries({ all, certType }: { all: RepositoryCertificate[]; certType: 'https' | 'ssh' }) {
  const [isTls, canDelete] = [certType === 'https', useCan('certificates', 'delete', '')];
  const [label, rows] = [isTls ? 'TLS certificates' : 'SSH known hosts', entriesOf(all, certType)];
  const remove = (host: string, certSubType: string) =>
    call('certificate.DeleteCertificate', { hostNamePattern: host, exactHost: true, certType, certSubType }).then(
      listAgain,
    );
  return (
    <>
      <div className="row">
        <h2 className="grow">{label}</h2>
        {useCan('certificates', 'create', '') && (
          <Opener icon={Plus} dialog={(close) => <AddDialog certType={certType} onClose={close} />}>
            {isTls ? 'Add a certificate' : 'Add host keys'}
          </Opener>
        )}
      </div>
      {rows.length > 0 ? (
        <Table
          label={label}
          rows={rows}
          keyOf={({ host, subType }) => `${host} ${subType}`}
          columns={[
            [
              'Host',
              ({ host, subType }) => (
                <>
                  <strong className="text">{host}</strong>
                  <small className="block">{subType}</small>
                </>
              ),
            ],
            [
              isTls ? 'Subject' : 'Fingerprint',
              ({ infos }) =>
                infos.map((info, index) => (
                  <code key={index} className="text block">
                    {info}
                  </code>
                )),
            ],
            [
              'Actions',
              ({ host, subType }) =>
                canDelete && (
                  <Remove
                    isCompact
                    verb="Remove"
                    what={isTls ? `the certificates of ${host}` : `the ${subType} key of ${host}`}
                    run={() => remove(host, subType)}
                  >
                    Repositories on this host can no longer be read, unless{' '}
                    {isTls ? 'one of the system’s authorities vouches for it' : 'it has another known key'}.
                  </Remove>
                ),
            ],
          ]}
        />
      ) : (
        <Empty icon={ShieldCheck} title={`No ${label}`}>
          {isTls
            ? 'Add one for a repository’s host that no public authority vouches for.'
            : 'A repository is read over SSH only from a host whose key is known.'}
        </Empty>
      )}
    </>
  );
}

export function Certificates() {
  return (
    <>
      <PageHead title="Certificates" />
      <Loaded query={useCall('certificate.ListCertificates', {}, POLLED)}>
        {({ items }) => (
          <>
            <Entries all={items ?? []} certType="https" />
            <Entries all={items ?? []} certType="ssh" />
          </>
        )}
      </Loaded>
    </>
  );
}
