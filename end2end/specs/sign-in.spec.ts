import { expectAccessible } from "../support/accessibility";
import { createEmailAddress, createSale, createUpcomingSale } from "../support/api";
import { getDemo } from "../support/demo";
import { expect, test } from "../support/fixtures";
import { getButton, getField, getHeading, getLink } from "../support/locators";
import { enterCode, expectHeldOrder, getBuyButton, requestCode, visitSale } from "../support/storefront";

test("an anonymous visitor clicks Buy, signs in by code, returns to the sale and buys", {
  tag: ["@phone", "@no-scripts"],
}, async ({ page, javaScriptEnabled }) => {
  const sale = await createSale();
  await visitSale(page, sale, { scripts: javaScriptEnabled });
  await getBuyButton(page).click();
  await enterCode(page, await requestCode(page, createEmailAddress()));

  await expect(page).toHaveURL(`/sales/${sale.id}`);
  await getButton(page, "Buy now").click();
  await expectHeldOrder(page, sale.name);
});

test("an upcoming sale prompts for sign-in, and a mistyped code can be corrected", async ({ page, browserErrors }) => {
  const [sale, email] = [await createUpcomingSale(), createEmailAddress()];
  await visitSale(page, sale);
  await getButton(page, "Sign in to be ready").click();
  const code = await requestCode(page, email);

  browserErrors.allowFailedRequest(422, "/sign-in/code");
  await enterCode(page, `${(Number(code[0]) + 1) % 10}${code.slice(1)}`);
  await expect(getField(page, "Code")).toHaveAttribute("aria-invalid", "true");
  await enterCode(page, code);
  await expect(page).toHaveURL(`/sales/${sale.id}`);
  await expect(page.getByText(`Signed in as ${email}`)).toBeVisible();

  await getLink(page, "My orders").click();
  await getButton(page, "Sign out").click();
  await getLink(page, "My orders").click();
  await expect(getHeading(page)).toHaveText("Sign in");
});

test("on a network that exceeds the rate limit for codes, a browser signs in after a proof of work", async ({
  openDevice,
}) => {
  // The demo trusts this header from loopback, so the other tests use a separate rate limit bucket.
  const headers = { "x-forwarded-for": "192.0.2.7" };
  const [page, email] = [await openDevice({ extraHTTPHeaders: headers }), createEmailAddress()];
  const body = new URLSearchParams({ email: createEmailAddress() });
  const exhaustRateLimit = async () => {
    for (let requestCount = 0; requestCount < 400; requestCount++) {
      const response = await fetch(`${getDemo().url}/sign-in`, { method: "POST", headers, body });
      if ((await response.text()).includes('name="proof"')) return;
    }
    throw new Error("POST /sign-in required no proof of work after 400 requests.");
  };

  // The rate limit refills continuously, so a click may still get a code without a proof.
  await expect(async () => {
    await page.goto("/sign-in");
    await getField(page, "Mail address").fill(createEmailAddress());
    await Promise.all(Array.from({ length: 4 }, exhaustRateLimit));
    const [response] = await Promise.all([page.waitForResponse("/sign-in"), getButton(page, "Mail me a code").click()]);
    expect(await response.text()).toContain('name="proof"');
  }).toPass();

  await expect(page.locator("[name=proof]")).toHaveValue(/./, { timeout: 60_000 });
  await expectAccessible(page);
  await enterCode(page, await requestCode(page, email));
  await getLink(page, "My orders").click();
  await expect(page.getByText(`Signed in as ${email}`)).toBeVisible();
});
