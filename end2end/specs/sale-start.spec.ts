import type { Page } from "@playwright/test";
import { createUpcomingSale, listOrders, scheduleSaleStart } from "../support/api";
import { expect, test } from "../support/fixtures";
import { getBadge, getButton } from "../support/locators";
import {
  cancelOrder,
  createPageLoadCounter,
  expectHeldOrder,
  getBuyButton,
  getStockText,
  readCountdownSeconds,
  visitSale,
} from "../support/storefront";

/** Delays each page's reservation request until all `pages` have sent one, so that the requests are concurrent. */
async function synchronizeReservationRequests(pages: Page[]): Promise<void> {
  const pendingReleases: (() => void)[] = [];
  for (const page of pages) {
    await page.route("/fn/buy", async (route) => {
      await new Promise<void>((resolve) => {
        pendingReleases.push(resolve);
        if (pendingReleases.length >= pages.length) for (const release of pendingReleases) release();
      });
      await route.continue();
    });
  }
}

test("four shoppers wait for two units: two reserve one each, and the other pages update live", {
  tag: "@phone",
}, async ({ createShopper, page: observer }) => {
  const sale = await createUpcomingSale({ stock: 2 });
  const shoppers = await Promise.all(Array.from({ length: 4 }, createShopper));
  const pages = shoppers.map(({ page }) => page);
  await Promise.all([...pages, observer].map((page) => visitSale(page, sale)));
  for (const page of pages) await expect(getButton(page, "Buy opens at zero")).toBeDisabled();
  const loadCounters = new Map([...pages, observer].map((page) => [page, createPageLoadCounter(page)]));

  await synchronizeReservationRequests(pages);
  await scheduleSaleStart(sale, 3);
  await Promise.all(pages.map((page) => expect(getButton(page, "Buy now")).toBeEnabled()));
  await Promise.all(pages.map((page) => getButton(page, "Buy now").click()));

  await expect(getStockText(observer)).toHaveText("0 of 2 left · 2 held, not yet paid");
  const orderEmails = (await listOrders(sale)).map((order) => order.email);
  const acceptedShoppers = shoppers.filter(({ email }) => orderEmails.includes(email));
  const rejectedShoppers = shoppers.filter((shopper) => !acceptedShoppers.includes(shopper));
  expect(acceptedShoppers).toHaveLength(2);
  for (const { page } of acceptedShoppers) await expectHeldOrder(page, sale.name);
  for (const { page } of rejectedShoppers) {
    await expect(page.getByRole("status")).toContainText("Other shoppers hold the last ones.");
    await expect(getBuyButton(page)).toHaveText("Join the line");
  }
  expect(await listOrders(sale)).toHaveLength(2);

  for (const { page } of acceptedShoppers) await cancelOrder(page);
  for (const page of [observer, ...rejectedShoppers.map(({ page }) => page)]) {
    await expect(getStockText(page)).toHaveText("2 of 2 left");
    await expect(getBuyButton(page)).toBeEnabled();
    expect(loadCounters.get(page)?.()).toBe(0);
  }
});

for (const [direction, skewMs] of [
  ["fast", 300_000],
  ["slow", -300_000],
] as const) {
  test(`a device five minutes ${direction} shows the correct countdown, and opens without a reload`, async ({
    shopper: { page },
  }) => {
    const sale = await createUpcomingSale();
    await page.clock.setSystemTime(Date.now() + skewMs);
    await visitSale(page, sale);
    const getLoadCount = createPageLoadCounter(page);
    expect((await page.evaluate(() => Date.now())) - Date.now()).toBeCloseTo(skewMs, -5);

    // Reading the countdown takes time, so the expected value is bounded by samples taken before and after.
    const getRemainingSeconds = () => Math.ceil((Date.parse(sale.start_time) - Date.now()) / 1000);
    const [maxSeconds, actualSeconds, minSeconds] = [
      getRemainingSeconds(),
      await readCountdownSeconds(page),
      getRemainingSeconds(),
    ];
    expect(actualSeconds).toBeLessThanOrEqual(maxSeconds + 1);
    expect(actualSeconds).toBeGreaterThanOrEqual(minSeconds - 1);

    const startTimeMs = Date.parse((await scheduleSaleStart(sale, 3)).start_time);
    await page.waitForFunction(() => document.querySelector(".buy-bar button")?.textContent === "Buy now");
    expect(Math.abs(Date.now() - startTimeMs)).toBeLessThan(1000);
    await expect(getBadge(page)).toHaveText("On sale now");
    expect(getLoadCount()).toBe(0);
    await getBuyButton(page).click();
    await expectHeldOrder(page, sale.name);
  });
}
