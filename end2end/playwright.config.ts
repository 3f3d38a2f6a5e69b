import { defineConfig } from "@playwright/test";

const desktop = { viewport: { width: 1440, height: 900 } };
const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

// A test runs on a desktop with scripts on. Its tags add to that: @phone, @no-scripts, or both.
export default defineConfig({
  testDir: "specs",
  globalSetup: "./support/global-setup.ts",
  fullyParallel: true,
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    launchOptions: { executablePath: process.env.CHROMIUM || undefined },
    actionTimeout: 20_000,
    locale: "en-GB",
    timezoneId: "Asia/Tokyo",
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "desktop", use: desktop },
    { name: "phone", use: phone, grep: /@phone/ },
    { name: "desktop without scripts", use: { ...desktop, javaScriptEnabled: false }, grep: /@no-scripts/ },
    { name: "phone without scripts", use: { ...phone, javaScriptEnabled: false }, grep: /^(?=.*@phone).*@no-scripts/ },
  ],
});
