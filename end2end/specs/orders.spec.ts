import { createAccount, createReservation, createSale, listOrders, updateSale } from "../support/api";
import { expect, test } from "../support/fixtures";
import { getBadge, getButton, getField, getHeading, getLink } from "../support/locators";
import {
  cancelOrder,
  expectHeldOrder,
  getBuyButton,
  getStockText,
  readEmail,
  submitTestPayment,
  visitSale,
} from "../support/storefront";

test("a shopper buys two of a size, finds them in My orders and cancels", { tag: ["@phone", "@no-scripts"] }, async ({
  shopper: { page },
  javaScriptEnabled,
}) => {
  const variants = ["41", "42"].map((name) => ({ name, price: 8900, stock: 3 }));
  const sale = await createSale({ variants, limit_per_shopper: 2 });
  const itemName = `2 × ${sale.name}, 42`;
  await visitSale(page, sale, { scripts: javaScriptEnabled });
  await expect(getBuyButton(page)).toBeInViewport({ ratio: 1 });
  await expect(page.getByRole("timer")).toBeVisible({ visible: javaScriptEnabled });
  await page.getByRole("radio", { name: "42" }).check();
  await getField(page, "Quantity").fill("2");
  await getButton(page, "Buy now").click();
  const id = await expectHeldOrder(page, itemName);

  await getLink(page, "My orders").click();
  const row = page.getByRole("link", { name: itemName });
  await expect(row).toContainText("178.00");
  await expect(getBadge(row)).toHaveText("Held");
  await row.click();
  await cancelOrder(page);
  expect(await listOrders(sale)).toMatchObject([{ id, state: "cancelled", quantity: 2 }]);
});

test("an expired hold is shown as expired, and another shopper buys the unit", async ({ shopper, createShopper }) => {
  const sale = await createSale({ stock: 1, hold_seconds: 6 });
  const { page, email } = await createShopper();
  await visitSale(page, sale);
  const order = await createReservation(sale, shopper);
  await Promise.all([shopper.page.goto(`/orders/${order.id}`), expect(getBadge(page)).toHaveText("All held")]);
  await updateSale(sale, { hold_seconds: 600 });

  await expect(getHeading(shopper.page)).toHaveText("This hold ran out");
  await expect(getStockText(page)).toHaveText("1 of 1 left");
  await getButton(page, "Buy now").click();
  await expectHeldOrder(page, sale.name);
  await submitTestPayment(page);

  expect(await listOrders(sale)).toMatchObject([
    { email: shopper.email, state: "expired" },
    { email, state: "paid" },
  ]);
  expect(await readEmail(page, shopper.email, "has lapsed")).toContain(sale.name);
});

test("a request whose response is lost is retried with the same idempotency key, and creates one order", async ({
  shopper: { page },
  browserErrors,
}) => {
  // The limit permits a second order, so only the idempotency key can prevent one.
  const sale = await createSale({ limit_per_shopper: 3 });
  const idempotencyKeys: string[] = [];
  let storedBeforeRetry: string[] = [];
  browserErrors.allowFailedRequest("net::ERR_CONNECTION_RESET", "/fn/buy");
  await page.route("/fn/buy", async (route) => {
    idempotencyKeys.push(route.request().postDataJSON().key);
    if (idempotencyKeys.length > 1) return route.continue();
    await route.fetch();
    storedBeforeRetry = (await listOrders(sale)).map((order) => order.id);
    await route.abort("connectionreset");
  });

  await visitSale(page, sale);
  await getButton(page, "Buy now").click();
  const id = await expectHeldOrder(page, sale.name);

  expect(storedBeforeRetry).toEqual([id]);
  expect(idempotencyKeys).toEqual([expect.stringMatching(/./), idempotencyKeys[0]]);
  expect(await listOrders(sale)).toMatchObject([{ id, quantity: 1 }]);
});

test.describe("without scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("a shopper with a stale page sees the rejection reason", async ({ shopper: { page }, browserErrors }) => {
    const sale = await createSale({ stock: 1 });
    await visitSale(page, sale, { scripts: false });
    await createReservation(sale, await createAccount());

    browserErrors.allowFailedRequest(409, `/sales/${sale.id}/buy`);
    await getButton(page, "Buy now").click();
    await expect(page.getByRole("status")).toContainText("Other shoppers hold the last ones.");
    await page.getByRole("main").getByRole("link").click();
    await expect(getHeading(page)).toHaveText(sale.name);
  });
});
