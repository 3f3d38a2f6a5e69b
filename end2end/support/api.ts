// The JSON API, for arranging a test and for checking what was stored.

import { randomUUID } from "node:crypto";
import { getDemo } from "./demo";

export interface Sale {
  id: string;
  name: string;
  start_time: string;
  state: string;
  variants: { id: string; name: string; available: number }[];
}

export interface Order {
  id: string;
  email: string;
  state: string;
  variant_id: string;
  quantity: number;
}

export interface Account {
  email: string;
  token: string;
}

export const HOUR_SECONDS = 3600;

export function getTimestampAfter(seconds: number): string {
  return new Date(Date.now() + seconds * 1000).toISOString();
}

export function createUniqueName(prefix: string): string {
  return `${prefix}-${randomUUID().slice(0, 8)}`;
}

export function createEmailAddress(): string {
  return `${createUniqueName("shopper")}@example.com`;
}

async function callApi<ResponseBody>(
  method: string,
  path: string,
  body?: object,
  token = getDemo().apiKey,
): Promise<ResponseBody> {
  const response = await fetch(`${getDemo().url}/api/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${path} returned ${response.status}: ${await response.text()}`);
  return response.json();
}

/** Creates an open sale with one variant. `fields` override those of the request body. */
export function createSale({ stock = 5, ...fields }: { stock?: number; [field: string]: unknown } = {}): Promise<Sale> {
  return callApi("POST", "/sales", {
    name: createUniqueName("Kettle"),
    currency: "EUR",
    published: true,
    start_time: getTimestampAfter(-60),
    end_time: getTimestampAfter(2 * HOUR_SECONDS),
    limit_per_shopper: 1,
    hold_seconds: 600,
    variants: [{ name: "Steel", price: 8900, stock }],
    ...fields,
  });
}

/** Fields for a sale of €89.00 that ships for €5.00 more. */
export const SHIPPING_FIELDS = { delivery: "ship", countries: ["DE", "AT"], shipping: 500, tax_rate: "19" };

export function createUpcomingSale(fields: Parameters<typeof createSale>[0] = {}): Promise<Sale> {
  return createSale({ start_time: getTimestampAfter(HOUR_SECONDS), ...fields });
}

export function getSale(id: string): Promise<Sale> {
  return callApi("GET", `/sales/${id}`);
}

export function updateSale(sale: Sale, fields: object): Promise<Sale> {
  return callApi("PATCH", `/sales/${sale.id}`, fields);
}

/** Moves the start to `seconds` from now. Call it after the pages load, so that a slow machine cannot miss it. */
export function scheduleSaleStart(sale: Sale, seconds: number): Promise<Sale> {
  return updateSale(sale, { start_time: getTimestampAfter(seconds) });
}

export function pauseSale(sale: Sale): Promise<Sale> {
  return callApi("POST", `/sales/${sale.id}/pause`);
}

export async function createAccount(): Promise<Account> {
  const email = createEmailAddress();
  const { tokens } = await callApi<{ tokens: [string] }>("POST", "/shopper-tokens", { emails: [email] });
  return { email, token: tokens[0] };
}

/** Reserves one unit of the first variant. */
export function createReservation(sale: Sale, account: Account): Promise<Order> {
  const body = { variant_id: sale.variants[0]?.id, quantity: 1 };
  return callApi("POST", `/sales/${sale.id}/reservations`, body, account.token);
}

export function joinWaitlist(sale: Sale, account: Account): Promise<{ ticket: string }> {
  return callApi("POST", `/sales/${sale.id}/line`, { variant_id: sale.variants[0]?.id, quantity: 1 }, account.token);
}

/** Returns the tickets in rank order, or null before the draw. */
export async function getRankedTickets(sale: Sale): Promise<string[] | null> {
  return (await callApi<{ tickets: string[] | null }>("GET", `/sales/${sale.id}/draw`)).tickets;
}

export function cancelOrderByApi(order: Order): Promise<Order> {
  return callApi("POST", `/orders/${order.id}/cancel`);
}

export function markOrderPaid(order: Order): Promise<Order> {
  return callApi("POST", `/orders/${order.id}/mark-paid`);
}

export async function listOrders(sale: Sale): Promise<Order[]> {
  return (await callApi<{ orders: Order[] }>("GET", `/orders?sale_id=${sale.id}`)).orders;
}
