// Locators and actions for the storefront pages.

import { expect, type Page } from "@playwright/test";
import type { Sale } from "./api";
import { expandDetails, getBadge, getButton, getField, getHeading } from "./locators";

export const getBuyButton = (page: Page) => page.locator(".buy-bar").getByRole("button");
export const getEntryStatus = (page: Page) => page.locator(".standing");
export const getStockText = (page: Page) => page.getByTestId("stock");

/** With scripts on, waits until the buy box has hydrated, so that a click is not a plain form post. */
export async function visitSale(page: Page, sale: Pick<Sale, "id">, { scripts = true } = {}): Promise<void> {
  await page.goto(`/sales/${sale.id}`);
  if (scripts) await expect(page.locator(".countdown")).toContainText(/\d/);
}

export async function readCountdownSeconds(page: Page): Promise<number> {
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = (await page.locator(".countdown b").allTextContents()).map(
    Number,
  );
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}

/** Returns a function that reports how many documents `page` has loaded since this call. */
export function createPageLoadCounter(page: Page): () => number {
  let loadCount = 0;
  page.on("domcontentloaded", () => loadCount++);
  return () => loadCount;
}

/** Asserts that `page` shows a held order for `itemName`, and returns the order's id. */
export async function expectHeldOrder(page: Page, itemName: string): Promise<string> {
  await expect(page).toHaveURL(/\/orders\/[^/]+$/);
  await expect(getHeading(page)).toHaveText("You got it");
  await expect(getBadge(page)).toHaveText("Held");
  await expect(page.getByText(/yours until .*\d\d:\d\d/)).toBeVisible();
  await expect(page.getByRole("main")).toContainText(itemName);
  return page.url().replace(/.*\//, "");
}

export async function cancelOrder(page: Page): Promise<void> {
  await expandDetails(page, "Cancel this order");
  await getButton(page, "Yes, cancel it").click();
  await expect(getBadge(page)).toHaveText("Cancelled");
}

export async function fillAddress(page: Page, name = "Ada Example"): Promise<void> {
  await getField(page, "Full name").fill(name);
  await getField(page, "Street and number").fill("1 Sample Street");
  await getField(page, "Postcode").fill("10115");
  await getField(page, "Town or city").fill("Berlin");
  await getField(page, "Country").selectOption("DE");
}

export async function submitTestPayment(page: Page): Promise<void> {
  await page.getByRole("button", { name: /^Test payment of/ }).click();
  await expect(getBadge(page)).toHaveText("Paid");
}

/** Polls the demo's mailbox in another tab for a message to `email` with `subject`, and returns its text. */
export async function readEmail(page: Page, email: string, subject: string): Promise<string> {
  const mailbox = await page.context().newPage();
  const message = mailbox
    .getByRole("article")
    .filter({ hasText: email, has: mailbox.getByRole("heading", { name: subject }) })
    .first();
  await expect(async () => {
    await mailbox.goto("/demo/mailbox");
    expect(await message.count(), `emails to ${email} with subject “${subject}”`).toBe(1);
  }).toPass({ timeout: 30_000 });
  return message.innerText().finally(() => mailbox.close());
}

/** Requests a code on the sign-in page, and returns it from the email. */
export async function requestCode(page: Page, email: string): Promise<string> {
  await getField(page, "Mail address").fill(email);
  await getButton(page, "Mail me a code").click();
  await expect(getHeading(page)).toHaveText("Check your mail");
  return (await readEmail(page, email, "sign-in code")).match(/^\d{8}$/m)?.[0] ?? "";
}

export async function enterCode(page: Page, code: string): Promise<void> {
  await getField(page, "Code").fill(code);
  await getButton(page, "Sign in").click();
}
