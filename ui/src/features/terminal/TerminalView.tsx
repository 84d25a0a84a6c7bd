import { useEffect, useRef, useState } from 'react';
import type { Application } from '../../api/generated';
import { Button } from '../../components/Button';
import { SelectField } from '../../components/Field';
import { Notice } from '../../components/Notice';
import type { ObjectName } from '../../domain/objects';
import { openTerminal } from './openTerminal';
import { terminalUrl, type End } from './protocol';
import './terminal.css';

function Session({ url, again }: { url: string; again: () => void }) {
  const frame = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<'connecting' | 'open' | End>('connecting');
  useEffect(() => (frame.current ? openTerminal(frame.current, url, setState) : undefined), [url]);
  return (
    <>
      <div className="terminal-frame">
        <div ref={frame} role="group" aria-label="Terminal" />
      </div>
      {typeof state === 'object' ? (
        <Notice
          tone={state.isFailure ? 'bad' : 'muted'}
          role="alert"
          action={<Button onClick={again}>New shell</Button>}
        >
          <p className="text">{state.text}</p>
        </Notice>
      ) : (
        <p className="muted" role="status">
          {state === 'open'
            ? 'Connected. Shift+Tab moves the focus out. Leaving this view ends the shell.'
            : 'Connecting…'}
        </p>
      )}
    </>
  );
}

interface Props {
  application: Application;
  pod: ObjectName;
  containers: string[];
}

/** A shell in one of a Pod's containers. */
export default function TerminalView({ application: { metadata, spec }, pod, containers }: Props) {
  const [container, setContainer] = useState(containers[0] ?? '');
  const [attempt, setAttempt] = useState(0);
  const target = {
    pod: pod.name ?? '',
    container,
    namespace: pod.namespace ?? '',
    appName: metadata.name ?? '',
    appNamespace: metadata.namespace ?? '',
    projectName: spec.project || 'default',
  };
  const url = terminalUrl(target, document.baseURI);
  return (
    <>
      {containers.length > 1 && (
        <div className="toolbar">
          <SelectField
            label="Container"
            options={containers.map((name) => [name, name])}
            value={container}
            onChange={setContainer}
          />
        </div>
      )}
      <Session key={`${attempt} ${url}`} url={url} again={() => setAttempt(attempt + 1)} />
    </>
  );
}
