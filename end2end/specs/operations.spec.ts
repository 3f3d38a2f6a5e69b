import { readFile } from "node:fs/promises";
import { expectAccessible } from "../support/accessibility";
import { downloadFile, getMetric, getTab, selectCsvFile } from "../support/admin";
import {
  createAccount,
  createReservation,
  createSale,
  createUniqueName,
  createUpcomingSale,
  getSale,
  joinWaitlist,
  listOrders,
  markOrderPaid,
  SHIPPING_FIELDS,
} from "../support/api";
import { expect, test } from "../support/fixtures";
import { expandDetails, getBadge, getButton, getField, getHeading, getLink, getRow } from "../support/locators";
import { createPageLoadCounter, fillAddress, submitTestPayment, visitSale } from "../support/storefront";

test("an import reports an invalid cell, previews the corrected file, and creates its drafts once", async ({
  admin,
  browserErrors,
}) => {
  const name = createUniqueName("Mütze");
  const year = new Date().getFullYear() + 1;
  const createCsv = (stock: string) =>
    `Name;Variant;Price;Stock;Start;End\n${name};S;19,90;5;25.03.${year} 10:00;25.03.${year} 12:00\n;M;21,50;${stock};;\n`;
  await getLink(admin, "Import").click();
  await getField(admin, "Currency").selectOption("EUR");
  await selectCsvFile(admin, createCsv("many"));
  browserErrors.allowFailedRequest(422, "/admin/import");
  await getButton(admin, "Preview").click();
  await expect(admin.getByRole("alert")).toContainText("Row 3, column “Stock”");

  await selectCsvFile(admin, createCsv("7"));
  await getButton(admin, "Preview").click();
  await expect(getRow(admin, name).getByRole("cell")).toHaveText([name, "2", "12", "€19.90 to €21.50", /25 Mar/]);
  await expectAccessible(admin);
  await getButton(admin, "Import as drafts").click();
  await expect(getBadge(getRow(admin, name))).toHaveText("Draft");

  await getLink(admin, "Import").click();
  await selectCsvFile(admin, createCsv("7"));
  await getButton(admin, "Preview").click();
  await expect(admin.getByText(`“${name}” is in the shop already`)).toBeVisible();
  await expect(getButton(admin, "Import as drafts")).toBeHidden();
});

test("a load test reports its results, and does not modify the sale", async ({ admin }) => {
  const sale = await createUpcomingSale({ stock: 20 });
  await admin.goto(`/admin/sales/${sale.id}`);
  await getTab(admin, "Rehearsal").click();
  await getField(admin, "Shoppers").fill("300");
  await getButton(admin, "Rehearse").click();

  await expect(admin.getByRole("heading", { name: /^300 shoppers all had an answer within [\d.]+ s$/ })).toBeVisible();
  await expect(getMetric(admin, "Won")).toHaveText("20");
  await expect(getMetric(admin, "Refused")).toHaveText("280");
  await expect(admin.getByText("every promise holds")).toBeVisible();
  await expect(admin.getByRole("img", { name: /^Answers in each/ })).toBeVisible();
  await expect(getButton(admin, "Rehearse")).toBeVisible();
  await expect(admin.waitForRequest("**/rehearsal/live", { timeout: 2500 })).rejects.toThrow("Timeout");
  await expectAccessible(admin);
  expect(await listOrders(sale)).toEqual([]);
  expect((await getSale(sale.id)).variants).toMatchObject([{ available: 20 }]);
});

test("the dashboard updates without a reload, and a notice reaches an open page", async ({ admin, page }) => {
  const sale = await createSale({ stock: 2 });
  await admin.goto(`/admin/sales/${sale.id}`);
  await visitSale(page, sale);
  const [getAdminLoadCount, getShopperLoadCount] = [createPageLoadCounter(admin), createPageLoadCounter(page)];

  await markOrderPaid(await createReservation(sale, await createAccount()));
  await createReservation(sale, await createAccount());
  await joinWaitlist(sale, await createAccount());
  const expectedMetrics = { Available: "0", Held: "1", Sold: "1", Watching: "1", "In line": "1", Revenue: "€89.00" };
  for (const [label, value] of Object.entries(expectedMetrics)) await expect(getMetric(admin, label)).toHaveText(value);
  await expect(admin.getByRole("img", { name: /^Attempts a second: peak [1-3]$/ })).toBeVisible();
  expect(getAdminLoadCount()).toBe(0);
  await expectAccessible(admin);

  await expandDetails(admin, "Post a notice");
  await getField(admin, "Notice").fill("More <b>at noon</b>.");
  await getButton(admin, "Post").click();
  await expect(page.getByText("More <b>at noon</b>.")).toBeVisible();
  expect(getShopperLoadCount()).toBe(0);
});

test("the report totals a sale, and its export can be imported with tracking numbers", async ({ admin, shopper }) => {
  const sale = await createSale({ ...SHIPPING_FIELDS, stock: 2 });
  const order = await createReservation(sale, shopper);
  await shopper.page.goto(`/orders/${order.id}`);
  await fillAddress(shopper.page);
  await submitTestPayment(shopper.page);
  await createReservation(sale, await createAccount());
  await expect(createReservation(sale, await createAccount())).rejects.toThrow("all_held");

  await expect(async () => {
    await admin.goto(`/admin/sales/${sale.id}/report`);
    const demand = await getRow(admin, "Steel").getByRole("cell").allTextContents();
    expect(demand.slice(0, 5)).toEqual(["Steel", "2", "1", "0", "1"]);
  }).toPass();
  await expect(getMetric(admin, "Time to sell out")).toHaveText(/\d/);
  await expect(getMetric(admin, "Net")).toHaveText("€94.00");
  await expect(admin.getByText("every promise holds")).toBeVisible();

  expect((await readFile(await downloadFile(admin, "Export orders as xlsx"))).includes("xl/workbook.xml")).toBe(true);
  const csv = await readFile(await downloadFile(admin, "Export orders as CSV"), "utf8");
  const [header, paidRow, heldRow, ...otherRows] = csv.trim().split(/\r?\n/);
  expect([header, heldRow, otherRows]).toEqual([
    expect.stringMatching(/,tracking$/),
    expect.stringContaining(",held,"),
    [],
  ]);
  for (const part of [order.id, "94.00", shopper.email, "1 Sample Street"]) expect(paidRow).toContain(part);

  await getTab(admin, "Orders").click();
  await getLink(admin, "Import tracking numbers").click();
  await selectCsvFile(admin, [header, `${paidRow}PARCEL-7`, heldRow].join("\n"));
  await getButton(admin, "Import").click();
  await expect(admin.getByRole("alert")).toHaveText("Orders changed: 1.");
  await shopper.page.reload();
  await expect(getHeading(shopper.page)).toHaveText("It is on its way");
  await expect(shopper.page.getByText("PARCEL-7")).toBeVisible();
});

test("staff see shoppers who share an address, and cancel their holds together", async ({ admin, createShopper }) => {
  const sale = await createSale(SHIPPING_FIELDS);
  for (const shopper of await Promise.all([createShopper(), createShopper()])) {
    await shopper.page.goto("/address");
    await fillAddress(shopper.page);
    await getButton(shopper.page, "Save address").click();
    await expect(getHeading(shopper.page)).toHaveText("My orders");
    await createReservation(sale, shopper);
  }
  await createReservation(sale, await createAccount());

  await admin.goto(`/admin/sales/${sale.id}/crowd`);
  await expect(admin.getByRole("heading", { name: "1 Sample Street" })).toBeVisible();
  await expandDetails(admin, "Cancel holds and entries");
  await expectAccessible(admin);
  await getButton(admin, "Cancel all of this group").click();
  await expect
    .poll(async () => (await listOrders(sale)).map(({ state }) => state))
    .toEqual(["cancelled", "cancelled", "held"]);
});
