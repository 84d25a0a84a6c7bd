import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A relay on loopback to the server at `url`, which a test can cut and fix. */
export async function startWire(url) {
  const target = new URL(url);
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(Number(target.port), target.hostname);
    for (const socket of [near, far])
      sockets.add(socket.unref().on('error', () => [near, far].forEach((end) => end.destroy())));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    cut() {
      isCut = true;
      sockets.forEach((socket) => socket.destroy());
    },
    fix: () => (isCut = false),
  };
}
