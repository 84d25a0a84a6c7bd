import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { messageOf } from '../api/error';
import { createStore, useStore } from '../domain/store';

interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

const toasts = createStore<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((toast) => toast.id !== id));

function show(text: string, isError: boolean) {
  const id = ++lastId;
  toasts.set([...toasts.get().slice(-2), { id, text, isError }]);
  setTimeout(() => dismiss(id), isError ? 20_000 : 4000);
}

export const toast = (text: string) => show(text, false);

export const toastError = (error: unknown) => show(messageOf(error), true);

export function Toasts() {
  const shown = useStore(toasts);
  const layer = useRef<HTMLDivElement>(null);
  // Showing the popover anew lifts it above a dialog that has opened since.
  useEffect(() => {
    layer.current?.togglePopover(false);
    layer.current?.togglePopover(true);
  }, [shown]);
  return (
    <div ref={layer} popover="manual" className="toasts" role="status">
      {shown.map(({ id, text, isError }) => (
        <div key={id} className="toast">
          {isError ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <span className="text grow">{text}</span>
          <button type="button" className="button quiet icon-only" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
