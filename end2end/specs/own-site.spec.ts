import { fileURLToPath } from "node:url";
import { expectAccessible } from "../support/accessibility";
import { createEmailAddress, createSale, listOrders } from "../support/api";
import { getDemo } from "../support/demo";
import { expect, test } from "../support/fixtures";
import { getButton } from "../support/locators";
import { startServerProcess } from "../support/server-process";
import { expectHeldOrder } from "../support/storefront";

const EXAMPLE_SERVER_PATH = fileURLToPath(new URL("../../examples/own-site/server.mjs", import.meta.url));

test("a merchant's own site signs its member in and sends them to a sale", async ({ page }) => {
  const [sale, email] = [await createSale(), createEmailAddress()];
  const site = await startServerProcess(process.execPath, [EXAMPLE_SERVER_PATH], [/Listening on (\S+)\n/], {
    DOORBUSTER_URL: getDemo().url,
    DOORBUSTER_API_KEY: getDemo().apiKey,
    SALE_ID: sale.id,
    MEMBER_EMAIL: email,
    PORT: "0",
  });
  try {
    await page.goto(site.captures[0] ?? "");
    await getButton(page, "Go to the sale").click();
    await expect(page.getByText(`You are signing in as ${email}.`)).toBeVisible();
  } finally {
    await site.stop();
  }
  await expectAccessible(page);
  await getButton(page, "Sign in").click();
  await expect(page).toHaveURL(`/sales/${sale.id}`);
  await getButton(page, "Buy now").click();
  await expectHeldOrder(page, sale.name);
  expect(await listOrders(sale)).toMatchObject([{ email }]);
});
