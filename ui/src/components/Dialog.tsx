import { useMutation } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { useLostSince } from '../api/live';
import { Button } from './Button';
import { TextField } from './Field';
import { ErrorNotice } from './Notice';
import { Status } from './Status';

interface Props {
  title: ReactNode;
  /** A drawer fills the right side of the window. */
  shape?: 'small' | 'large' | 'drawer';
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, shape = 'small', onClose, children }: Props) {
  const [dialog, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  // The dialog may cover the page's own sign.
  const isLost = useLostSince() !== undefined;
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
      onClose={(event) => event.target === event.currentTarget && onClose()}
      onMouseDown={(event) => shape === 'drawer' && event.target === event.currentTarget && onClose()}
    >
      <div className="dialog-frame">
        <div className="dialog-head">
          <h2 id={titleId} className="text grow">
            {title}
          </h2>
          {isLost && <Status value="Warning" label="Connection lost" />}
          <Button tone="quiet" icon={X} label="Close" onClick={onClose} />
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
}

export function ActionDialog({ verb, isDangerous, isBlocked, typedName, run, children, ...dialog }: ActionProps) {
  const [typed, setTyped] = useState('');
  const action = useMutation({ mutationFn: run });
  const isReady = !isBlocked && (typedName === undefined || typed.trim() === typedName);
  return (
    <Dialog {...dialog}>
      <form
        className="dialog-frame"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (isReady && !action.isPending) action.mutate(undefined, { onSuccess: dialog.onClose });
        }}
      >
        <div className="dialog-body stack" tabIndex={0}>
          {children}
        </div>
        <div className="dialog-foot">
          <ErrorNotice error={action.error} />
          {typedName !== undefined && (
            <TextField label={`Type ${typedName} to confirm`} value={typed} onChange={setTyped} takesFocus />
          )}
          <div className="row end">
            <Button onClick={dialog.onClose}>Cancel</Button>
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
