import { useMutation } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { useLostSince } from '../api/live';
import { withLine } from '../domain/yamlLines';
import { Button } from './Button';
import { TextField } from './Field';
import { ErrorNotice } from './Notice';
import { Status } from './Status';
import { askBefore, useUnsaved, withoutAsking } from './unsaved';

interface Props {
  title: ReactNode;
  /** A drawer fills the right side of the window. */
  shape?: 'small' | 'large' | 'drawer';
  /** Escape, the cross and leaving the page then ask first. */
  isUnsaved?: boolean;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, shape = 'small', isUnsaved = false, onClose, children }: Props) {
  const [dialog, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  // The dialog may cover the page's own sign.
  const isLost = useLostSince() !== undefined;
  useUnsaved(isUnsaved);
  const dismiss = () => (isUnsaved ? askBefore(onClose) : onClose());
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>('[data-autofocus]')?.focus();
    // Closing hands the focus back to whatever opened the dialog.
    return () => element?.close();
  }, [dialog]);
  return (
    <dialog
      ref={dialog}
      className={`dialog ${shape}`}
      aria-labelledby={titleId}
      onCancel={(event) => {
        if (event.target !== event.currentTarget || !isUnsaved || !event.cancelable) return;
        event.preventDefault();
        dismiss();
      }}
      onClose={(event) => {
        if (event.target !== event.currentTarget) return;
        // A browser closes a dialog on a repeated Escape, whatever the page says.
        if (isUnsaved) event.currentTarget.showModal();
        dismiss();
      }}
      onMouseDown={(event) => shape === 'drawer' && event.target === event.currentTarget && dismiss()}
    >
      <div className="dialog-frame">
        <div className="dialog-head">
          <h2 id={titleId} className="text grow">
            {title}
          </h2>
          {isLost && <Status value="Warning" label="Connection lost" />}
          <Button tone="quiet" icon={X} label="Close" onClick={dismiss} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface ActionProps extends Props {
  verb: string;
  isDangerous?: boolean;
  isBlocked?: boolean;
  /** A name that the user must type first. */
  typedName?: string;
  /** The dialog closes when this succeeds, and shows its error otherwise. */
  run: () => Promise<unknown>;
  /** The YAML that `run` sends, so that an error about a field can name its line. */
  yaml?: string;
}

const TYPED_IN = 'textarea, input:not([type=checkbox], [type=radio], [type=search])';

/** Unless `isUnsaved` says otherwise, whatever is typed into its fields counts as unsaved input. */
export function ActionDialog({ verb, isDangerous, isBlocked, typedName, run, yaml, children, ...dialog }: ActionProps) {
  const [typed, setTyped] = useState('');
  const [hasInput, setHasInput] = useState(false);
  const action = useMutation({ mutationFn: () => withoutAsking(run) });
  const close = () => void withoutAsking(dialog.onClose);
  const isReady = !isBlocked && (typedName === undefined || typed.trim() === typedName);
  return (
    <Dialog {...dialog} isUnsaved={(dialog.isUnsaved ?? hasInput) && !action.isSuccess}>
      <form
        className="dialog-frame"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (isReady && !action.isPending) action.mutate(undefined, { onSuccess: close });
        }}
      >
        <div
          className="dialog-body stack"
          tabIndex={0}
          onChange={({ target }) => (target as Element).matches(TYPED_IN) && setHasInput(true)}
        >
          {children}
        </div>
        <div className="dialog-foot">
          <ErrorNotice error={yaml === undefined ? action.error : withLine(action.error, yaml)} />
          {typedName !== undefined && (
            <TextField label={`Type ${typedName} to confirm`} value={typed} onChange={setTyped} takesFocus />
          )}
          <div className="row end">
            <Button onClick={close}>Cancel</Button>
            <Button
              type="submit"
              tone={isDangerous ? 'danger' : 'primary'}
              disabled={!isReady}
              isBusy={action.isPending}
            >
              {verb}
            </Button>
          </div>
        </div>
      </form>
    </Dialog>
  );
}
