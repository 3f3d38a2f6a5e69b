import { expectAccessible } from "../support/accessibility";
import { getTab, SAMPLE_IMAGE_PATH } from "../support/admin";
import {
  createAccount,
  createEmailAddress,
  createReservation,
  createSale,
  createUpcomingSale,
  getTimestampAfter,
  joinWaitlist,
  markOrderPaid,
  pauseSale,
  SHIPPING_FIELDS,
} from "../support/api";
import { expect, test } from "../support/fixtures";
import { expandDetails, getBadge, getButton, getField, getHeading, getLink } from "../support/locators";
import { cancelOrder, fillAddress, getEntryStatus, requestCode, visitSale } from "../support/storefront";

test.describe("no axe violations", { tag: "@phone" }, () => {
  test("on public pages", async ({ page, browserErrors }) => {
    await page.goto("/");
    await expectAccessible(page);
    // A sample sale, for its images and description.
    await page.locator(".card:has(img)").first().click();
    await expect(page.locator(".countdown")).toContainText(/\d/);
    await expectAccessible(page);

    await page.goto("/sign-in");
    await expectAccessible(page);
    await requestCode(page, createEmailAddress());
    await expectAccessible(page);
    await page.goto("/demo/mailbox");
    await expectAccessible(page);

    browserErrors.allowFailedRequest(404, "/no-such-page");
    await page.goto("/no-such-page");
    await expectAccessible(page);
  });

  test("on a goods page in each state", async ({ shopper: { page } }) => {
    const variants = [
      { name: "41", price: 8900, usual_price: 12000, stock: 3 },
      { name: "42", price: 8900, stock: 0 },
    ];
    await visitSale(page, await createUpcomingSale({ variants, limit_per_shopper: 2 }));
    await expectAccessible(page);

    const sale = await createSale({ stock: 1 });
    await visitSale(page, sale);
    const expectAccessibleWhen = async (state: string) => {
      await expect(getBadge(page)).toHaveText(state);
      await expectAccessible(page);
    };
    await expectAccessibleWhen("On sale now");
    const order = await createReservation(sale, await createAccount());
    await expectAccessibleWhen("All held");
    await markOrderPaid(order);
    await expectAccessibleWhen("Sold out");
    await pauseSale(sale);
    await expectAccessibleWhen("Paused");
    await visitSale(page, await createSale({ start_time: getTimestampAfter(-60), end_time: getTimestampAfter(2) }));
    await expectAccessibleWhen("Ended");
  });

  test("on a shopper's orders", async ({ shopper }) => {
    const { page } = shopper;
    const paidOrder = await markOrderPaid(await createReservation(await createSale(), shopper));
    const heldOrder = await createReservation(await createSale(), shopper);
    for (const path of ["/orders", `/orders/${paidOrder.id}`, `/orders/${heldOrder.id}`]) {
      await page.goto(path);
      await expectAccessible(page);
    }
    await cancelOrder(page);
    await expectAccessible(page);
  });

  test("in the admin", async ({ admin, page, browserErrors }) => {
    await page.goto("/admin");
    await expect(getHeading(page)).toHaveText("Staff sign-in");
    await expectAccessible(page);
    await expectAccessible(admin);

    await getLink(admin, "New sale").click();
    await getField(admin, "Name").fill("A sale with no price");
    await getField(admin, "Pictures").setInputFiles(SAMPLE_IMAGE_PATH);
    browserErrors.allowFailedRequest(422, "/admin/sales/new");
    await getButton(admin, "Publish").click();
    await expect(admin.getByRole("alert").first()).toBeVisible();
    await expectAccessible(admin);

    const sale = await createSale();
    await createReservation(sale, await createAccount());
    await admin.goto(`/admin/sales/${sale.id}`);
    await expandDetails(admin, "End now");
    await expectAccessible(admin);
  });

  test("at the checkout", async ({ shopper, browserErrors }) => {
    const { page } = shopper;
    const sale = await createSale({
      ...SHIPPING_FIELDS,
      pay_later: { instructions: "To our account.", seconds: 86_400 },
    });
    await page.goto("/address");
    await expectAccessible(page);
    await page.goto(`/orders/${(await createReservation(sale, shopper)).id}`);
    await fillAddress(page, " ");
    browserErrors.allowFailedRequest(422, "/pay");
    await page.getByRole("button", { name: "Pay by transfer" }).click();
    await expect(getField(page, "Full name")).toHaveAttribute("aria-invalid", "true");
    await expectAccessible(page);
    await fillAddress(page);
    await page.getByRole("button", { name: "Pay by transfer" }).click();
    await expect(page.getByRole("heading", { name: "How to pay" })).toBeVisible();
    await expectAccessible(page);
  });

  test("in a draw", async ({ shopper }) => {
    const { page } = shopper;
    const sale = await createUpcomingSale({ mode: "draw" });
    await joinWaitlist(sale, shopper);
    await visitSale(page, sale);
    await expect(getEntryStatus(page)).toHaveText("You are in the draw");
    await expectAccessible(page);
    await getLink(page, "See your ticket, or leave the line").click();
    await expandDetails(page, "Leave the line");
    await expectAccessible(page);
    await getLink(page, "Check this draw").click();
    await getButton(page, "Check this draw").click();
    await expect(page.getByRole("status")).toContainText("has not been made yet");
    await expectAccessible(page);
  });

  test("on the tabs of a sale, and on an order", async ({ admin }) => {
    const sale = await createSale(SHIPPING_FIELDS);
    const order = await markOrderPaid(await createReservation(sale, await createAccount()));
    await admin.goto(`/admin/sales/${sale.id}`);
    for (const name of ["Orders", "Crowd", "Rehearsal", "Report"]) {
      await getTab(admin, name).click();
      await expect(getTab(admin, name)).toHaveAttribute("aria-current", "page");
      await expectAccessible(admin);
    }
    await admin.goto(`/admin/orders/${order.id}`);
    await expandDetails(admin, "Refund");
    await expectAccessible(admin);
  });

  test("on the admin's other pages", async ({ admin }) => {
    const pages = "import tracking attention blocked settings team keys webhooks activity account reset".split(" ");
    for (const path of [...pages.map((name) => `/admin/${name}`), "/api/v1/reference"]) {
      await admin.goto(path);
      await expectAccessible(admin);
    }
  });
});
