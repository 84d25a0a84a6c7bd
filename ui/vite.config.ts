import react from '@vitejs/plugin-react';
import { defineConfig } from 'vitest/config';

const server = process.env.WINDLASS_URL ?? 'https://localhost:8080';

export default defineConfig({
  // Addresses are relative to the <base> that the server writes, so one build works under any root path.
  base: './',
  plugins: [react()],
  // The content security policy admits no data: addresses.
  build: { assetsInlineLimit: 0, modulePreload: { polyfill: false } },
  server: { proxy: { '^/(api|auth)/': { target: server, secure: false } } },
  test: { include: ['src/**/*.test.js'] },
});
