import { inviteStaffMember } from "../support/admin";
import { createAccount, createReservation, createSale, getSale, listOrders, markOrderPaid } from "../support/api";
import { expect, test } from "../support/fixtures";
import { getBadge, getButton, getField, getHeading, getLink, getRow } from "../support/locators";

test("fulfilment staff can ship, and the server rejects their other actions", async ({
  admin,
  page,
  browserErrors,
}) => {
  const sale = await createSale();
  const order = await markOrderPaid(await createReservation(sale, await createAccount()));
  const email = await inviteStaffMember(admin, page, "Fulfilment");

  await test.step("the pages show no other action", async () => {
    for (const name of ["New sale", "Settings"]) await expect(getLink(page, name)).toBeHidden();
    await page.goto(`/admin/orders/${order.id}`);
    await expect(page.locator("summary")).toHaveText(["Mark shipped"]);
  });

  await test.step("the server rejects a form copied from the owner's page", async () => {
    await admin.goto(`/admin/sales/${sale.id}`);
    const pauseFormHtml = await admin
      .locator("form", { has: getButton(admin, "Pause") })
      .evaluate((form) => form.outerHTML);
    await page.getByRole("main").evaluate((main, form) => main.insertAdjacentHTML("afterbegin", form), pauseFormHtml);
    browserErrors.allowFailedRequest(403, "/pause");
    await getButton(page, "Pause").click();
    await expect(page.getByRole("alert")).toHaveText("You are not allowed to do that.");

    for (const path of [`/admin/orders/${order.id}/refund`, `/admin/orders/${order.id}/erase`, "/admin/keys"]) {
      expect((await page.request.post(path, { form: { name: "mine" } })).status(), path).toBe(403);
    }
    expect((await page.request.get("/admin/team")).status()).toBe(403);
    expect((await getSale(sale.id)).state).toBe("open");
    expect(await listOrders(sale)).toMatchObject([{ state: "paid", email: order.email }]);
  });

  await test.step("they ship an order, and the activity log names them as the actor", async () => {
    await page.goto(`/admin/orders?sale=${sale.id}`);
    await getField(page, `Tick order ${order.id}`).check();
    await getButton(page, "Mark ticked as shipped").click();
    await getLink(page, "Go back").click();
    await expect(getBadge(getRow(page, order.email))).toHaveText("Shipped");
    await admin.goto("/admin/activity");
    await expect(getRow(admin, email).filter({ hasText: "shipped" })).toBeVisible();
  });

  await test.step("once removed, they are signed out", async () => {
    await admin.goto("/admin/team");
    await getRow(admin, email).locator("summary").click();
    await getButton(getRow(admin, email), "Yes, remove them").click();
    await expect(getRow(admin, email)).toBeHidden();
    await page.reload();
    await expect(getHeading(page)).toHaveText("Staff sign-in");
  });
});
