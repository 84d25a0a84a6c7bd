import { memo } from 'react';
import { tokensOf } from '../domain/highlight';
import { CopyButton } from './Button';
import { useFirst } from './Data';
import { VERBATIM } from './Field';
import './code.css';

export const Highlighted = memo(function Highlighted({ line }: { line: string }) {
  return tokensOf(line).map(({ kind, text }, index) =>
    kind === 'plain' ? (
      text
    ) : (
      <span key={index} className={`token-${kind}`}>
        {text}
      </span>
    ),
  );
});

function Lines({ lines }: { lines: string[] }) {
  return lines.map((line, index) => (
    <div key={index} className="code-line">
      <Highlighted line={line} />
    </div>
  ));
}

export function Yaml({ text, label }: { text: string; label: string }) {
  const [lines, more] = useFirst(text.trimEnd().split('\n'), 2000);
  return (
    <div className="code" role="group" aria-label={label}>
      <div className="code-copy">
        <CopyButton text={text} label="Copy the YAML" />
      </div>
      <Lines lines={lines} />
      {more}
    </div>
  );
}

/** A plain text area, which keeps the browser's undo and keys, laid over a coloured copy of its text. */
export function YamlInput({
  text,
  label,
  onChange,
  isInvalid,
}: {
  text: string;
  label: string;
  onChange: (text: string) => void;
  isInvalid?: boolean;
}) {
  return (
    <div className="code code-input">
      <div aria-hidden="true">
        <Lines lines={text.split('\n')} />
      </div>
      <textarea
        aria-label={label}
        aria-invalid={isInvalid}
        value={text}
        {...VERBATIM}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}
