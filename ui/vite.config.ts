import react from '@vitejs/plugin-react';
import { defineConfig } from 'vitest/config';

const server = process.env.WINDLASS_URL ?? 'https://localhost:8080';

export default defineConfig({
  // Addresses are relative to the <base> that the server writes, so one build works under any root path.
  base: './',
  plugins: [react()],
  // The bundled libraries' licences ask that their notices go with them.
  build: { license: { fileName: 'licenses.txt' }, modulePreload: { polyfill: false } },
  server: { proxy: { '^/(api|auth)/': { target: server, secure: false } } },
  test: { include: ['src/**/*.test.js'], testTimeout: 60_000 },
});
