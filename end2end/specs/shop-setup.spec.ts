import { expectAccessible } from "../support/accessibility";
import { getTab, getVariantRow, PASSWORD, SAMPLE_IMAGE_PATH } from "../support/admin";
import { getTimestampAfter } from "../support/api";
import { type EmptyShop, serveEmptyShop } from "../support/empty-shop";
import { test as base, expect } from "../support/fixtures";
import { expandDetails, getBadge, getButton, getField, getHeading, getLink } from "../support/locators";
import { getBuyButton, getStockText } from "../support/storefront";

const test = base.extend<{ shop: EmptyShop }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern
  shop: async ({}, use) => {
    const shop = await serveEmptyShop();
    await use(shop);
    await shop.stop();
  },
});

test("three screens take an empty shop to a live sale, and settings apply the merchant's branding", async ({
  shop,
  page: admin,
  openDevice,
  browserErrors,
}) => {
  const visitedPaths = new Set<string>();
  admin.on("domcontentloaded", () => visitedPaths.add(new URL(admin.url()).pathname));

  await test.step("create the owner account", async () => {
    await admin.goto(shop.setupUrl);
    await expectAccessible(admin);
    await getField(admin, "Mail address").fill("merchant@example.com");
    await getField(admin, "Password").fill(PASSWORD);
    await getButton(admin, "Save and continue").click();
    await expect(admin.getByText("No sales yet.")).toBeVisible();
    await expectAccessible(admin);
  });

  await test.step("fill in a sale, which cannot be published without a payment method", async () => {
    await getLink(admin, "New sale").click();
    await getField(admin, "Name").fill("Wool Cap");
    await getField(getVariantRow(admin, 1), "Price").fill("20");
    await getField(getVariantRow(admin, 1), "Stock").fill("50");
    await getField(admin, "Start").fill(getTimestampAfter(-60).slice(0, 16));
    browserErrors.allowFailedRequest(422, "/admin/sales/new");
    await getButton(admin, "Publish").click();
    await expect(admin.getByRole("alert")).toContainText("Shoppers have no way to pay");
    await getField(admin, "Allow bank transfer or payment at pickup").check();
    await getField(admin, "Payment instructions").fill("Pay at the counter.");
    expect([...visitedPaths]).toEqual(["/admin/setup", "/admin", "/admin/sales/new"]);
    await getButton(admin, "Publish").click();
    await expect(getBadge(admin)).toHaveText("On sale now");
  });

  const page = await openDevice({ baseURL: shop.url });
  await test.step("an anonymous visitor finds it on sale", async () => {
    await expect(async () => {
      await page.goto("/");
      expect(await page.getByRole("link", { name: "Wool Cap" }).count()).toBe(1);
    }).toPass();
    await page.getByRole("link", { name: "Wool Cap" }).click();
    await expect(getStockText(page)).toHaveText("50 of 50 left");
    await expect(getBuyButton(page)).toHaveText("Sign in to buy");
    expect((await page.request.get("/demo/mailbox")).status()).toBe(404);
  });

  await test.step("readiness lists missing settings, and a load test is rejected during a sale", async () => {
    await expandDetails(admin, "Readiness");
    await expect(admin.getByRole("listitem").filter({ hasText: "No mail server" })).toContainText(
      "DOORBUSTER_SMTP_URL",
    );
    await expectAccessible(admin);
    await getTab(admin, "Rehearsal").click();
    browserErrors.allowFailedRequest(422, "/rehearsal");
    await getButton(admin, "Rehearse").click();
    await expect(getField(admin, "Shoppers")).toHaveAccessibleDescription(/“Wool Cap” is live/);
  });

  await test.step("name, logo, a pale colour and terms reach shoppers", async () => {
    await getLink(admin, "Settings").click();
    await getField(admin, "Shop name").fill("Cap & Co");
    await getField(admin, "Logo").setInputFiles(SAMPLE_IMAGE_PATH);
    await getField(admin, "Accent colour").fill("#ffd400");
    await getField(admin, "Terms of sale").fill("We ship within **a week**.");
    await getButton(admin, "Save settings").click();
    await expect(admin.getByText("Saved.")).toBeVisible();

    await expect(async () => {
      await page.reload();
      expect(await page.title()).toBe("Wool Cap · Cap & Co");
    }).toPass();
    await expect(getLink(page, "Cap & Co").locator("img")).toHaveAttribute("src", /^\/pictures\//);
    await expect(getBuyButton(page)).toHaveCSS("background-color", "rgb(255, 212, 0)");
    await expectAccessible(page);
    await getLink(page, "Terms of sale").click();
    await expect(getHeading(page)).toHaveText("Terms of sale");
    await expect(page.locator(".prose strong")).toHaveText("a week");
    await expectAccessible(page);
  });
});
