import {
  cancelOrderByApi,
  createAccount,
  createReservation,
  createSale,
  createUpcomingSale,
  getRankedTickets,
  joinWaitlist,
  listOrders,
  scheduleSaleStart,
} from "../support/api";
import { expect, test } from "../support/fixtures";
import { expandDetails, getButton, getDetailValue, getField, getHeading, getLink } from "../support/locators";
import {
  cancelOrder,
  expectHeldOrder,
  getBuyButton,
  getEntryStatus,
  readEmail,
  submitTestPayment,
  visitSale,
} from "../support/storefront";

test("a draw of one unit among three entrants follows the published ranking, as does the waitlist", {
  tag: "@phone",
}, async ({ createShopper }) => {
  const sale = await createUpcomingSale({ mode: "draw", stock: 1 });
  const enterDraw = async () => {
    const shopper = await createShopper();
    await visitSale(shopper.page, sale);
    await getButton(shopper.page, "Enter the draw").click();
    await expect(getEntryStatus(shopper.page)).toHaveText("You are in the draw");
    // Entering again returns the same ticket.
    return { ...shopper, ...(await joinWaitlist(sale, shopper)) };
  };
  const entrants = await Promise.all([enterDraw(), enterDraw(), enterDraw()]);

  await scheduleSaleStart(sale, 1);
  await expect.poll(() => getRankedTickets(sale)).toHaveLength(3);
  const tickets = (await getRankedTickets(sale)) ?? [];
  const [first, second, third] = tickets.map((rankedTicket) => entrants.find(({ ticket }) => ticket === rankedTicket));
  if (!first || !second || !third) throw new Error(`A published ticket matches no entrant: tickets=${tickets}`);

  await expectHeldOrder(first.page, sale.name);
  await expect(getEntryStatus(second.page)).toHaveText("You are number 1 in line");
  await expect(getEntryStatus(third.page)).toHaveText("You are number 2 in line");

  await cancelOrder(first.page);
  await expectHeldOrder(second.page, sale.name);
  await expect(getEntryStatus(third.page)).toHaveText("You are number 1 in line");

  await submitTestPayment(second.page);
  await expect(third.page.getByText("there is no need to wait here")).toBeVisible();
  expect(await listOrders(sale)).toMatchObject([
    { email: first.email, state: "cancelled" },
    { email: second.email, state: "paid" },
  ]);
});

test("an unclaimed offer passes to the next waitlist entry, whose open page claims it", async ({ shopper }) => {
  const { page, email } = shopper;
  const sale = await createSale({ stock: 1, claim_seconds: 8 });
  const [order, absentAccount] = [await createReservation(sale, await createAccount()), await createAccount()];
  await joinWaitlist(sale, absentAccount);
  await visitSale(page, sale);
  await getButton(page, "Join the line").click();
  await expect(getEntryStatus(page)).toHaveText("You are number 2 in line");

  await cancelOrderByApi(order);
  await expect(getEntryStatus(page)).toHaveText("You are number 1 in line");
  await expectHeldOrder(page, sale.name);
  // A claimed offer gets the full hold duration.
  await expect(page.getByRole("timer")).toHaveText(/^(10:00|09:\d\d)$/);
  expect((await listOrders(sale)).slice(1)).toMatchObject([
    { email: absentAccount.email, state: "expired" },
    { email, state: "held" },
  ]);
});

test("a shopper with no open page receives the offer by email", async ({ shopper }) => {
  const sale = await createSale({ stock: 1 });
  const order = await createReservation(sale, await createAccount());
  await joinWaitlist(sale, shopper);
  await cancelOrderByApi(order);
  expect(await readEmail(shopper.page, shopper.email, "It is your turn")).toContain(sale.name);
  await shopper.page.goto(`/sales/${sale.id}/line`);
  await expectHeldOrder(shopper.page, sale.name);
});

test("a shopper joins the waitlist in one click, and leaves it", { tag: "@no-scripts" }, async ({
  shopper: { page },
  javaScriptEnabled,
}) => {
  const sale = await createSale({ stock: 1 });
  await createReservation(sale, await createAccount());
  await visitSale(page, sale, { scripts: javaScriptEnabled });
  await getButton(page, "Join the line").click();
  if (javaScriptEnabled) await getLink(page, "See your ticket, or leave the line").click();
  await expect(getHeading(page)).toHaveText("You are number 1 in line");
  await expect(getDetailValue(page, "Ticket")).toHaveText(/^[0-9a-f]+$/);

  await expandDetails(page, "Leave the line");
  await getButton(page, "Yes, leave").click();
  await page.goto(`/sales/${sale.id}/line`);
  await expect(getHeading(page)).toHaveText(sale.name);
  await expect(getBuyButton(page)).toHaveText("Join the line");
});

test("the verification page accepts a valid draw and rejects a tampered one", async ({ page }) => {
  const sale = await createUpcomingSale({ mode: "draw", stock: 2 });
  for (let index = 0; index < 5; index++) await joinWaitlist(sale, await createAccount());
  await visitSale(page, sale);
  const commitment = await page.getByRole("code").innerText();
  await getLink(page, "Check this draw").click();
  await expect(page.getByLabel("Commitment")).toHaveValue(commitment);
  const expectVerdict = async (verdict: string) => {
    await getButton(page, "Check this draw").click();
    await expect(page.getByRole("status")).toContainText(verdict);
  };
  await expectVerdict("The draw has not been made yet.");

  await scheduleSaleStart(sale, 1);
  await expect.poll(() => getRankedTickets(sale)).toHaveLength(5);
  const tickets = (await getRankedTickets(sale)) ?? [];
  await expectVerdict("This draw is true. Tickets checked: 5.");
  await getField(page, "Your ticket, if you have one").fill(tickets[3] ?? "");
  await expectVerdict("This draw is true. Your ticket came 4 of 5.");

  const path = `/api/v1/sales/${sale.id}/draw`;
  const published = await (await page.request.get(path)).json();
  const overrideDrawResponse = (changes: object) =>
    page.route(path, (route) => route.fulfill({ json: { ...published, ...changes } }));
  await overrideDrawResponse({ tickets: tickets.toReversed() });
  await expectVerdict("This draw is not true: the tickets are not in the order");
  await overrideDrawResponse({ secret: "another secret" });
  await expectVerdict("This draw is not true: the secret does not match");
});
