import react from '@vitejs/plugin-react';
import { defineConfig } from 'vitest/config';
import { withoutInlineStyles } from './src/features/terminal/withoutInlineStyles.ts';

const server = process.env.WINDLASS_URL ?? 'https://localhost:8080';

export default defineConfig({
  // Addresses are relative to the <base> that the server writes, so one build works under any root path.
  base: './',
  plugins: [
    react(),
    {
      name: 'xterm-without-inline-styles',
      apply: 'build',
      transform: { filter: { id: /@xterm\/xterm\/lib\/xterm\.m?js$/ }, handler: withoutInlineStyles },
    },
  ],
  // The bundled libraries' licences ask that their notices go with them.
  build: { license: { fileName: 'licenses.txt' }, modulePreload: { polyfill: false } },
  server: {
    proxy: {
      '^/(api|auth)/': { target: server, secure: false },
      '^/terminal\\?': { target: server, secure: false, ws: true },
    },
  },
  test: { include: ['src/**/*.test.js'], testTimeout: 60_000 },
});
