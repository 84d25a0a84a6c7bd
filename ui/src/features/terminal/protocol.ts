import { textAt } from '../../domain/objects';

export interface Target {
  pod: string;
  container: string;
  namespace: string;
  appName: string;
  appNamespace: string;
  projectName: string;
}

export type Message = { operation: 'stdin'; data: string } | { operation: 'resize'; cols: number; rows: number };

/** The server limits a message's size, so a long paste goes in pieces. With `u`, no character is cut in two. */
const PIECE = /.{1,4096}/gsu;
const NORMAL_CLOSURE = 1000;

export function terminalUrl(target: Target, base: string): string {
  return new URL(`terminal?${new URLSearchParams({ ...target })}`, base).href.replace(/^http/, 'ws');
}

export const inputMessages = (text: string): Message[] =>
  (text.match(PIECE) ?? []).map((data) => ({ operation: 'stdin', data }));

/** What a message from the server adds to the screen. Any other kind of message adds nothing. */
export function outputOf(frame: unknown): string {
  try {
    const message: unknown = JSON.parse(String(frame));
    return textAt(message, ['operation']) === 'stdout' ? textAt(message, ['data']) : '';
  } catch {
    return '';
  }
}

export interface End {
  isFailure: boolean;
  text: string;
}

export function endOf({ code, reason }: { code: number; reason: string }): End {
  const isFailure = code !== NORMAL_CLOSURE;
  if (reason) return { isFailure, text: `The terminal has closed: ${reason}` };
  return { isFailure, text: isFailure ? 'The connection to the terminal was lost.' : 'The terminal has closed.' };
}

/** A browser does not tell a page why a handshake failed, but the server refuses a plain request for the same reason. */
export async function refusalOf(url: string, signal: AbortSignal): Promise<End> {
  const asked = fetch(url.replace(/^ws/, 'http'), { signal, cache: 'no-store' });
  const reason = textAt(await asked.then((response) => response.json()).catch(() => undefined), ['message']);
  return { isFailure: true, text: `The terminal could not be opened: ${reason || 'the server cannot be reached'}` };
}
