import { execFileSync } from 'node:child_process';
import { defineConfig } from '@playwright/test';

if (!process.env.E2E_URL)
  throw new Error('These tests need a server. Run them with: cargo xtask lab -- npm --prefix ui run e2e');

const chromium =
  process.env.E2E_CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();

export default defineConfig({
  testDir: 'e2e',
  workers: 2,
  reporter: 'list',
  // Tests wait for states. These only bound the wait, on a machine that may be busy.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    baseURL: process.env.E2E_URL,
    ignoreHTTPSErrors: true,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 60_000,
    launchOptions: { executablePath: chromium, args: ['--disable-gpu', '--disable-quic'] },
  },
});
