import { getMetric, getTab, getVariantRow, SAMPLE_IMAGE_PATH } from "../support/admin";
import { createReservation, createSale, createUniqueName, getSale } from "../support/api";
import { expect, test } from "../support/fixtures";
import { expandDetails, getBadge, getButton, getField, getHeading, getLink, getRow } from "../support/locators";
import { getBuyButton, getStockText, visitSale } from "../support/storefront";

test("staff create a sale, correct a field error, preview it and publish it", {
  tag: ["@phone", "@no-scripts"],
}, async ({ admin, page, browserErrors }) => {
  const name = createUniqueName("Théière 茶壶 🫖 & Co.");
  const description = "Pours **slowly**. </textarea><script>alert(1)</script>";
  const year = new Date().getFullYear() + 1;
  const variant = getVariantRow(admin, 1);

  await test.step("fill in the form, with a price that is not a number", async () => {
    await getLink(admin, "New sale").click();
    await getField(admin, "Name").fill(name);
    await getField(admin, "Description").fill(description);
    await getField(admin, "Pictures").setInputFiles(SAMPLE_IMAGE_PATH);
    await getField(admin, "Currency").selectOption("EUR");
    await getField(variant, "Price").fill("cheap");
    await getField(variant, "Usual price").fill("120");
    await getField(variant, "Stock").fill("25");
    await getField(admin, "Start").fill(`${year}-07-01T10:00`);
    await getField(admin, "End").fill(`${year}-07-01T11:00`);
    await getField(admin, "Time zone").selectOption("Europe/Berlin");
    browserErrors.allowFailedRequest(422, "/admin/sales/new");
    await getButton(admin, "Preview").click();
  });

  await test.step("the error is shown at its field, and the other values are preserved", async () => {
    await expect(admin.getByRole("alert")).toContainText("Nothing was saved yet.");
    await expect(getField(variant, "Price")).toHaveAttribute("aria-invalid", "true");
    await expect(getField(variant, "Price")).toHaveAccessibleDescription(/\w/);
    await expect(getField(variant, "Price")).toHaveValue("cheap");
    await expect(getField(admin, "Name")).toHaveValue(name);
    await expect(getField(admin, "Description")).toHaveValue(description);
    await expect(getField(admin, "Time zone")).toHaveValue("Europe/Berlin");
    await expect(getField(admin, "Remove picture 1")).toBeVisible();
  });

  const id = await test.step("preview the draft, which shoppers cannot see", async () => {
    await getField(variant, "Price").fill("89.50");
    await getButton(admin, "Preview").click();
    await expect(admin.getByText("This is a preview.")).toBeVisible();
    await expect(getBuyButton(admin)).toHaveText("Not published yet");
    await getLink(admin, "Back to the admin").click();
    await expect(getBadge(admin)).toHaveText("Draft");
    const id = admin.url().replace(/.*\//, "");
    expect((await page.request.get(`/sales/${id}`)).status()).toBe(404);
    return id;
  });

  await test.step("publish it", async () => {
    await getButton(admin, "Publish").click();
    await expect(getBadge(admin)).toHaveText("Coming up");
    // The browser is in Tokyo, which must not shift a start time of 10:00 Europe/Berlin.
    expect(new Date((await getSale(id)).start_time)).toEqual(new Date(`${year}-07-01T08:00Z`));
    await expect.poll(async () => (await page.request.get(`/sales/${id}`)).status()).toBe(200);
  });

  await page.goto(`/sales/${id}`);
  await expect(getHeading(page)).toHaveText(name);
  await expect(page.locator(".price")).toHaveText(/89\.50.*Usually.*120/);
  await expect(getStockText(page)).toHaveText("25 of 25 left");
  await expect(page.locator(".prose strong")).toHaveText("slowly");
  await expect(page.locator(".prose")).toContainText("<script>alert(1)</script>");
  await expect(page.getByRole("img", { name: `${name}, picture 1` })).not.toHaveJSProperty("naturalWidth", 0);
});

test("staff run a sale, and an open goods page updates after each step", { tag: "@phone" }, async ({
  admin,
  shopper,
  page,
}) => {
  const sale = await createSale({ stock: 1 });
  await visitSale(page, sale);
  await admin.goto(`/admin/sales/${sale.id}`);

  await getButton(admin, "Pause").click();
  await expect(getBadge(admin)).toHaveText("Paused");
  await expect(getBuyButton(page)).toHaveText("Paused for now");
  await getButton(admin, "Resume").click();
  await expect(getBadge(page)).toHaveText("On sale now");

  await createReservation(sale, shopper);
  await expect(getBadge(page)).toHaveText("All held");
  await getTab(admin, "Orders").click();
  await getRow(admin, shopper.email).getByRole("link").click();
  await expandDetails(admin, "Mark paid");
  await getButton(admin, "Yes, it is paid").click();
  await expect(getBadge(admin)).toHaveText("Paid");
  await admin.goto(`/admin/sales/${sale.id}`);
  await expect(getMetric(admin, "Sold")).toHaveText("1");
  await expect(getBadge(page)).toHaveText("Sold out");
  await expect(getBuyButton(page)).toHaveText("Sign in to join the line");
  await expect(page.getByRole("timer")).toBeHidden();

  await expandDetails(admin, "Change stock");
  await getField(admin, "Units").fill("4");
  await getButton(admin, "Add").click();
  await expect(getMetric(admin, "Available")).toHaveText("4");
  await expect(getStockText(page)).toHaveText("4 of 5 left");

  await expandDetails(admin, "End now");
  await getButton(admin, "Yes, end the sale").click();
  await expect(getBadge(admin)).toHaveText("Ended");
  await expect(getBuyButton(page)).toHaveText("This sale has ended");
});
