// Specs import `test` from here, so that each of them fails on an error in the browser.

import {
  type BrowserContext,
  type BrowserContextOptions,
  test as base,
  type Cookie,
  expect,
  type Page,
} from "@playwright/test";
import { signInAsOwner } from "./admin";
import { type Account, createAccount } from "./api";
import { BrowserErrors } from "./browser-errors";
import { getDemo } from "./demo";

export interface Shopper extends Account {
  page: Page;
}

interface Fixtures {
  browserErrors: BrowserErrors;
  /** Opens a page in a new browser context, with the project's screen and script settings. */
  openDevice: (options?: BrowserContextOptions) => Promise<Page>;
  /** Signs a new account in on a new device. */
  createShopper: () => Promise<Shopper>;
  shopper: Shopper;
  /** The admin's front page, signed in as the owner. */
  admin: Page;
}

interface WorkerFixtures {
  /** Shared, because password verification is slow by design and rate limited. */
  ownerCookies: Cookie[];
}

export const test = base.extend<Fixtures, WorkerFixtures>({
  ownerCookies: [
    async ({ browser }, use) => {
      const page = await browser.newPage({ baseURL: getDemo().url });
      await signInAsOwner(page);
      const cookies = await page.context().cookies();
      await page.close();
      await use(cookies);
    },
    { scope: "worker" },
  ],

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern
  baseURL: ({}, use) => use(getDemo().url),

  // biome-ignore lint/correctness/noEmptyPattern: as above
  browserErrors: async ({}, use) => {
    const errors = new BrowserErrors();
    await use(errors);
    expect(errors.listUnexpected(), "errors in the browser").toEqual([]);
  },

  context: async ({ context, browserErrors }, use) => {
    await browserErrors.watchContext(context);
    await use(context);
  },

  openDevice: async ({ browser, browserErrors }, use) => {
    const contexts: BrowserContext[] = [];
    await use(async (options) => {
      const context = await browser.newContext(options);
      contexts.push(context);
      await browserErrors.watchContext(context);
      return context.newPage();
    });
    await Promise.all(contexts.map((context) => context.close()));
  },

  createShopper: ({ openDevice }, use) =>
    use(async () => {
      const [account, page] = await Promise.all([createAccount(), openDevice()]);
      await page.context().addCookies([{ name: "doorbuster_shopper", value: account.token, url: getDemo().url }]);
      return { ...account, page };
    }),

  shopper: async ({ createShopper }, use) => use(await createShopper()),

  admin: async ({ openDevice, ownerCookies }, use) => {
    const page = await openDevice();
    await page.context().addCookies(ownerCookies);
    await page.goto("/admin");
    await use(page);
  },
});

export { expect };
