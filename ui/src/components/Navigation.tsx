import { ChevronDown, ExternalLink as ExternalIcon, type LucideIcon } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { linkTarget, webUrl } from '../domain/links';
import { formatCount } from '../domain/words';
import { Button } from './Button';
import { useTitle } from './hooks';

export interface Tab {
  id: string;
  label: string;
  href: string;
  count?: number;
}

/** Tabs are links, so that each view has an address. */
export function Tabs({
  label,
  tabs,
  current,
  replace,
}: {
  label: string;
  tabs: Tab[];
  current: string;
  replace?: boolean;
}) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ id, label, href, count }) => (
        <Link key={id} href={href} replace={replace} aria-current={id === current ? 'page' : undefined}>
          {label} {Boolean(count) && <span className="count">{formatCount(count ?? 0)}</span>}
        </Link>
      ))}
    </nav>
  );
}

export function Segments<T extends string>({
  label,
  value,
  onChange,
  options,
}: {
  label: string;
  value: T;
  onChange: (value: T) => void;
  options: [T, string, LucideIcon?][];
}) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([option, text, icon]) => (
        <Button key={option} icon={icon} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </Button>
      ))}
    </div>
  );
}

/** A button that discloses further buttons and links. */
export function Menu({
  label,
  icon,
  text,
  tone,
  children,
}: {
  label?: string;
  icon?: LucideIcon;
  text?: ReactNode;
  tone?: 'quiet';
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(false);
  const menu = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!isOpen) return;
    const closeIfOutside = ({ target }: Event) => menu.current?.contains(target as Node) || setOpen(false);
    const events = ['pointerdown', 'focusin'];
    events.forEach((name) => addEventListener(name, closeIfOutside));
    return () => events.forEach((name) => removeEventListener(name, closeIfOutside));
  }, [isOpen]);
  const close = () => {
    setOpen(false);
    menu.current?.querySelector('button')?.focus();
  };
  return (
    <div
      className="menu"
      ref={menu}
      onKeyDown={(event) => {
        if (!isOpen || event.key !== 'Escape') return;
        event.preventDefault();
        close();
      }}
    >
      <Button tone={tone} icon={icon} label={label} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {text && (
          <>
            {text}
            <ChevronDown />
          </>
        )}
      </Button>
      {isOpen && (
        <div className="menu-items" onClick={close}>
          {children}
        </div>
      )}
    </div>
  );
}

interface LinkProps {
  title?: string;
  className?: string;
  children: ReactNode;
}

function Outbound({ href, title = href, className, children }: LinkProps & { href: string }) {
  return (
    <a className={`external ${className}`} href={href} title={title} target="_blank" rel="noopener noreferrer">
      {children}
      <ExternalIcon />
    </a>
  );
}

/** A link for an http(s) address, and plain text for anything else. */
export function ExternalLink({ url, children = url }: { url: string; children?: ReactNode }) {
  const href = webUrl(url);
  if (!href) return <span className="text">{children}</span>;
  return (
    <Outbound href={href} className="text">
      {children}
    </Outbound>
  );
}

/** A link that the settings give. Where its address is not safe to open, it is plain text. */
export function ConfiguredLink({ url, className = 'text', ...rest }: LinkProps & { url: string }) {
  const target = linkTarget(url);
  if (!target) return <span className={className} {...rest} />;
  if ('page' in target) return <Link href={target.page} className={className} {...rest} />;
  return <Outbound href={target.external} className={className} {...rest} />;
}

export function PageHead({
  title,
  parent,
  note,
  children,
}: {
  title: string;
  parent?: [href: string, label: string];
  note?: ReactNode;
  children?: ReactNode;
}) {
  useTitle(title);
  return (
    <div className="page-head">
      <div className="page-title">
        {parent && (
          <Link href={parent[0]} className="crumb">
            {parent[1]}
          </Link>
        )}
        <h1 className="text">{title}</h1>
        {note}
      </div>
      <div className="row">{children}</div>
    </div>
  );
}
