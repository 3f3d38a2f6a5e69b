import {
  createReservation,
  createSale,
  createUpcomingSale,
  getSale,
  listOrders,
  SHIPPING_FIELDS,
  scheduleSaleStart,
} from "../support/api";
import { expect, test } from "../support/fixtures";
import {
  expandDetails,
  getBadge,
  getButton,
  getDetailValue,
  getField,
  getHeading,
  getLink,
  getRow,
} from "../support/locators";
import { expectHeldOrder, fillAddress, readEmail, submitTestPayment, visitSale } from "../support/storefront";

const SEARCH_LABEL = "Mail address, name, order number or payment reference";

test("a shopper buys, pays and gets a receipt; staff ship and refund", { tag: ["@phone", "@no-scripts"] }, async ({
  shopper: { page, email },
  admin,
  javaScriptEnabled,
  browserErrors,
}) => {
  const sale = await createSale({ ...SHIPPING_FIELDS, stock: 1 });
  await visitSale(page, sale, { scripts: javaScriptEnabled });
  await getButton(page, "Buy now").click();
  const id = await expectHeldOrder(page, sale.name);

  await test.step("pay, and read the receipt", async () => {
    await fillAddress(page);
    await submitTestPayment(page);
    await expect(getDetailValue(page, "Total")).toHaveText("€94.00");
    await expect(getDetailValue(page, "Includes 19% tax")).toHaveText("€15.01");
    const receipt = await readEmail(page, email, `Your receipt for order ${id}`);
    for (const part of [sale.name, "€94.00", "€15.01", "1 Sample Street"]) expect(receipt).toContain(part);
  });

  await test.step("staff find the order and ship it", async () => {
    await getLink(admin, "Orders").click();
    await getField(admin, SEARCH_LABEL).fill(email);
    await getButton(admin, "Search").click();
    await getLink(admin, id).click();
    await expandDetails(admin, "Mark shipped");
    await getField(admin, "Tracking number or link").fill("PARCEL-42");
    await getButton(admin, "Save as shipped").click();
    await expect(getBadge(admin)).toHaveText("Shipped");
    expect(await readEmail(page, email, "has been shipped")).toContain("PARCEL-42");
    await page.reload();
    await expect(getHeading(page)).toHaveText("It is on its way");
  });

  await test.step("a refund above the paid amount is rejected, and a full refund succeeds", async () => {
    await expandDetails(admin, "Refund");
    await getField(admin, "Amount").fill("94.01");
    browserErrors.allowFailedRequest(422, "/refund");
    await getButton(admin, "Yes, refund").click();
    await expect(getField(admin, "Amount")).toHaveAttribute("aria-invalid", "true");
    await getField(admin, "Amount").clear();
    await getField(admin, "Put the units back on sale").check();
    await getButton(admin, "Yes, refund").click();
    await expect(getBadge(admin)).toHaveText("Refunded");
    expect(await readEmail(page, email, "Your refund")).toContain("We have refunded €94.00.");
    await page.reload();
    await expect(getHeading(page)).toHaveText("This order is refunded");
    expect((await getSale(sale.id)).variants).toMatchObject([{ available: 1 }]);
  });
});

test("with an address saved in advance, a purchase takes two clicks: Buy and Pay", { tag: "@phone" }, async ({
  shopper: { page },
}) => {
  const sale = await createUpcomingSale(SHIPPING_FIELDS);
  await visitSale(page, sale);
  await page.getByRole("link", { name: "Save your address now" }).click();
  await fillAddress(page);
  await getButton(page, "Save address").click();
  await expect(getButton(page, "Buy opens at zero")).toBeVisible();
  await scheduleSaleStart(sale, 1);

  await getButton(page, "Buy now").click();
  await expect(page.getByRole("timer")).toHaveText(/^(10:00|09:\d\d)$/);
  await expect(page.getByRole("button", { name: /^Test payment of/ })).toBeInViewport({ ratio: 1 });
  await submitTestPayment(page);
  await expect(getDetailValue(page, "Ship to")).toContainText("1 Sample Street");
});

test("staff find a bank transfer by its reference, mark it paid and erase the shopper", async ({ shopper, admin }) => {
  const { page, email } = shopper;
  const sale = await createSale({
    ...SHIPPING_FIELDS,
    pay_later: { instructions: "To account 123.", seconds: 3 * 86_400 },
  });
  const order = await createReservation(sale, shopper);
  await page.goto(`/orders/${order.id}`);
  await fillAddress(page);
  await getButton(page, "Pay by transfer, within 3 days").click();
  await expect(page.getByText("To account 123.")).toBeVisible();
  await expect(page.getByRole("timer")).toHaveText(/^(3 d 0 h|2 d 23 h)$/);
  const reference = await page.locator(".highlight").innerText();
  expect(await readEmail(page, email, "How to pay")).toContain(reference);

  await admin.goto("/admin/orders");
  await getField(admin, SEARCH_LABEL).fill(reference);
  await getButton(admin, "Search").click();
  await expect(admin.getByRole("row")).toHaveCount(2);
  await getRow(admin, email).getByRole("link").click();
  await expandDetails(admin, "Mark paid");
  await getButton(admin, "Yes, it is paid").click();
  await expect(getBadge(admin)).toHaveText("Paid");
  await page.reload();
  await expect(getHeading(page)).toHaveText("It is yours");

  await expandDetails(admin, "Erase shopper");
  await getButton(admin, "Yes, erase them").click();
  await expect(getRow(admin, "Erased the shopper")).toBeVisible();
  for (const erasedText of [email, "Sample Street"])
    await expect(admin.getByRole("main")).not.toContainText(erasedText);
  await expect(getDetailValue(admin, "Total")).toHaveText("€94.00");
});

test("free goods need no payment", async ({ shopper }) => {
  const sale = await createSale({
    variants: [{ name: "", price: 0, stock: 1 }],
    delivery: "pickup",
    pickup_note: "Desk 4",
  });
  await shopper.page.goto(`/orders/${(await createReservation(sale, shopper)).id}`);
  await getField(shopper.page, "Full name").fill("Ada Example");
  await getButton(shopper.page, "Confirm order").click();
  await expect(getHeading(shopper.page)).toHaveText("It is yours");
  await expect(shopper.page.getByText("For pickup: Desk 4")).toBeVisible();
  expect(await listOrders(sale)).toMatchObject([{ state: "paid" }]);
});
