import { useMutation } from '@tanstack/react-query';
import { useMemo, useRef, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { Button } from '../../components/Button';
import { YamlInput } from '../../components/Code';
import { ErrorNotice } from '../../components/Notice';
import { toastError } from '../../components/Toasts';
import { useUnsaved } from '../../components/unsaved';
import { changesBetween } from '../../domain/changes';
import { toYaml } from '../../domain/yaml';
import { withLine } from '../../domain/yamlLines';
import { identityProblem } from './application';
import { edited, read, type Edit, type Fields } from './document';
import { FormContext } from './fields';
import { typedPart, unsavedFields } from './save';
import './editor.css';

interface Props {
  kind: string;
  initial: Fields;
  isNew: boolean;
  cancelHref: string;
  /** Returns the object as it was stored. */
  save: (value: Fields, original: Fields) => Promise<{ spec: object }>;
  onSaved: (value: Fields) => void;
  beforeButtons?: ReactNode;
  children: ReactNode;
}

/** Scrolls the YAML, and nothing around it, to where the form has just written. */
function showFirstChange(pane: HTMLElement | null, before: string, after: string) {
  const lines = after.split('\n');
  const index = before.split('\n').findIndex((line, at) => line !== lines[at]);
  const top = pane?.querySelectorAll<HTMLElement>('.code-line')[index]?.offsetTop;
  if (!pane || top === undefined) return;
  const isInView = top >= pane.scrollTop && top < pane.scrollTop + pane.clientHeight * 0.8;
  if (!isInView) pane.scrollTo({ top: top - pane.clientHeight / 2 });
}

/** The YAML is the only state. The form reads from it and writes into it, so the two cannot disagree. */
export function FormBesideYaml({ kind, initial, isNew, cancelHref, save, onSaved, beforeButtons, children }: Props) {
  const [original] = useState(initial);
  const [text, setText] = useState(() => toYaml(original));
  const { value: readable, problem } = useMemo(() => read(text), [text]);
  const [lastReadable, setLastReadable] = useState(original);
  if (readable && readable !== lastReadable) setLastReadable(readable);
  const value = readable ?? lastReadable;

  const isChanged = changesBetween(original, value).length > 0;
  const release = useUnsaved(isChanged || !readable);
  const saving = useMutation({
    async mutationFn(sent: string) {
      const refusal = identityProblem(value, kind, isNew ? undefined : original);
      if (refusal) throw new Error(refusal);
      const stored = await save(typedPart(value), original).catch((error: unknown) => {
        throw withLine(error, sent);
      });
      const dropped = [...unsavedFields(value, stored, true), ...(value.status ? ['status'] : [])];
      if (dropped.length > 0)
        toastError(
          `The ${kind} was saved without these fields, which are unknown, not yours to set, or at their default: ${dropped.join(', ')}`,
        );
    },
    onSuccess() {
      release();
      onSaved(value);
    },
  });

  const pane = useRef<HTMLDivElement>(null);
  function edit(...edits: Edit[]) {
    const next = edited(text, ...edits);
    setText(next);
    showFirstChange(pane.current, text, next);
  }
  return (
    <form
      className="editor"
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate(text);
      }}
    >
      <FormContext value={{ value, original, edit }}>
        <fieldset className="stack" disabled={!readable} aria-label="Form">
          {children}
        </fieldset>
      </FormContext>
      <div className="editor-yaml">
        <p>
          <strong>YAML</strong> <span className="muted">Edit or paste here, and the form follows.</span>
        </p>
        <ErrorNotice error={problem} />
        <div ref={pane} className="editor-scroll">
          <YamlInput label="YAML" text={text} onChange={setText} isInvalid={!readable} />
        </div>
      </div>
      <div className="editor-foot">
        {/* After an edit, it may be mended, and its line another. */}
        <ErrorNotice error={saving.variables === text && saving.error} />
        <div className="row end">
          {beforeButtons}
          <Link className="button" href={cancelHref}>
            Cancel
          </Link>
          <Button type="submit" tone="primary" disabled={!readable || !(isNew || isChanged)} isBusy={saving.isPending}>
            {isNew ? 'Create' : 'Save'}
          </Button>
        </div>
      </div>
    </form>
  );
}
