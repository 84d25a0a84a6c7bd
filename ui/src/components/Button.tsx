import { Check, Copy, LoaderCircle, type LucideIcon } from 'lucide-react';
import { useState, type ComponentProps } from 'react';
import { toastError } from './Toasts';

interface Props extends ComponentProps<'button'> {
  tone?: 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  isBusy?: boolean;
}

export function Button({ tone, icon: Icon, label, isBusy, children, className = '', onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      className={`button ${tone ?? ''} ${children ? '' : 'icon-only'} ${className}`}
      aria-label={label}
      title={label}
      // Not `disabled`, which would take the keyboard's focus away.
      aria-disabled={isBusy || undefined}
      onClick={isBusy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {isBusy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState<string>();
  // Browsers offer no clipboard to a page on plain HTTP.
  if (!isSecureContext) return null;
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(text), toastError);
  return <Button tone="quiet" icon={copied === text ? Check : Copy} label={label} onClick={copy} />;
}
