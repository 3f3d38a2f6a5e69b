// Prints the Stripe-Signature header that Stripe's own package makes for the payload on stdin.
// Usage: node sign-stripe-webhook.mjs SECRET [UNIX_TIMESTAMP] < payload
import { text } from "node:stream/consumers";
import Stripe from "stripe";

const [secret, timestamp] = process.argv.slice(2);
if (!secret || (timestamp !== undefined && !/^[1-9]\d*$/.test(timestamp))) {
  console.error("Usage: node sign-stripe-webhook.mjs SECRET [UNIX_TIMESTAMP] < payload");
  process.exit(2);
}

console.log(
  Stripe.webhooks.generateTestHeaderString({
    payload: await text(process.stdin),
    secret,
    timestamp: timestamp === undefined ? undefined : Number(timestamp),
  }),
);
