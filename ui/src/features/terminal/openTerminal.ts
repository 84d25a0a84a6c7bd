import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import '@xterm/xterm/css/xterm.css';
import './adoptedStyle';
import { endOf, inputMessages, outputOf, refusalOf, type End, type Message } from './protocol';

/** A browser cannot slow a WebSocket down, so output is left out while this much waits to be drawn. */
const MOST_WAITING = 8_000_000;
const LEFT_OUT = '\r\n\u001b[0m[Output came faster than it could be shown. Some is left out.]\r\n';
const HIDE_CURSOR = '\u001b[?25l';

function writerOf(terminal: Terminal): (text: string) => void {
  let [waiting, isSkipping] = [0, false];
  return (text) => {
    if (!isSkipping && waiting > MOST_WAITING) {
      isSkipping = true;
      terminal.write(LEFT_OUT, () => (isSkipping = false));
    }
    if (isSkipping) return;
    waiting += text.length;
    terminal.write(text, () => (waiting -= text.length));
  };
}

/** Draws a terminal in `frame` and joins it to the socket at `url`. Returns what closes both. */
export function openTerminal(frame: HTMLElement, url: string, onChange: (state: 'open' | End) => void): () => void {
  const { backgroundColor: background, color: foreground, fontFamily } = getComputedStyle(frame);
  const terminal = new Terminal({
    fontFamily,
    fontSize: 13,
    scrollback: 10_000,
    theme: { background, foreground },
    minimumContrastRatio: 4.5,
    disableStdin: true,
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(frame);
  // The shell takes Tab and Escape, so this key is the keyboard's way out.
  terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => !(key === 'Tab' && shiftKey));
  const sizes = new ResizeObserver(() => fit.fit());
  sizes.observe(frame);

  const [socket, listening, write] = [new WebSocket(url), new AbortController(), writerOf(terminal)];
  const send = (message: Message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
  const sendSize = () => send({ operation: 'resize', cols: terminal.cols, rows: terminal.rows });
  terminal.onData((text) => inputMessages(text).forEach(send));
  terminal.onResize(sendSize);
  let wasOpen = false;
  function onOpen() {
    wasOpen = true;
    terminal.options.disableStdin = false;
    sendSize();
    terminal.focus();
    onChange('open');
  }
  async function onClose(event: CloseEvent) {
    terminal.options.disableStdin = true;
    terminal.write(HIDE_CURSOR);
    // Nothing takes the keys any more, so they are the page's again.
    terminal.attachCustomKeyEventHandler(() => false);
    onChange(wasOpen ? endOf(event) : await refusalOf(url, listening.signal));
  }
  socket.addEventListener('open', onOpen, listening);
  socket.addEventListener('message', ({ data }) => write(outputOf(data)), listening);
  socket.addEventListener('close', onClose, listening);
  fit.fit();

  return () => {
    listening.abort();
    socket.close(1000);
    sizes.disconnect();
    terminal.dispose();
  };
}
