// Locators and actions for the admin pages.

import { fileURLToPath } from "node:url";
import { expect, type Page } from "@playwright/test";
import { createUniqueName } from "./api";
import { getDemo } from "./demo";
import { getButton, getField, getHeading, getLink } from "./locators";

export const SAMPLE_IMAGE_PATH = fileURLToPath(new URL("../../src/demo/images/kettle.jpg", import.meta.url));

export async function signInAsOwner(page: Page): Promise<void> {
  const { email, password } = getDemo().owner;
  await page.goto("/admin");
  await getField(page, "Mail address").fill(email);
  await getField(page, "Password").fill(password);
  await getButton(page, "Sign in").click();
  await expect(getHeading(page)).toHaveText("Sales");
}

export const PASSWORD = "a long enough password";

/** Invites a staff member with `role` from the `owner` page, signs them in on `device`, and returns their email. */
export async function inviteStaffMember(owner: Page, device: Page, role: string): Promise<string> {
  const email = `${createUniqueName("staff")}@example.com`;
  await owner.goto("/admin/team");
  await getField(owner, "Mail address").fill(email);
  await getField(owner, "Role").selectOption({ label: role });
  await getButton(owner, "Invite").click();
  await device.goto(await owner.getByRole("status").getByRole("code").innerText());
  await getField(device, "Password").fill(PASSWORD);
  await getButton(device, "Save and continue").click();
  await expect(getHeading(device)).toHaveText("Sales");
  return email;
}

export function selectCsvFile(page: Page, text: string): Promise<void> {
  return getField(page, "File").setInputFiles({ name: "sheet.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
}

/** Clicks the link named `label`, and returns the path of the downloaded file. */
export async function downloadFile(page: Page, label: string): Promise<string> {
  const [file] = await Promise.all([page.waitForEvent("download"), getLink(page, label).click()]);
  return file.path();
}

export const getTab = (page: Page, name: string) => getLink(page.getByRole("navigation", { name: "Sections" }), name);

export const getVariantRow = (page: Page, position: number) =>
  page.getByRole("group", { name: `Variant ${position}`, exact: true });

/** Returns the value of the metric named `label` on a sale's dashboard. */
export function getMetric(page: Page, label: string) {
  return page.locator(".figure", { has: page.getByText(label, { exact: true }) }).getByRole("definition");
}
