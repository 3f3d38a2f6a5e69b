// A merchant's own site that sends its members to a Doorbuster sale, already signed in. See README.md.
import { createServer } from "node:http";

const { DOORBUSTER_URL, DOORBUSTER_API_KEY, SALE_ID, MEMBER_EMAIL, PORT = "4000" } = process.env;
if (!DOORBUSTER_URL || !DOORBUSTER_API_KEY || !SALE_ID || !MEMBER_EMAIL) {
  console.error("Set DOORBUSTER_URL, DOORBUSTER_API_KEY, SALE_ID and MEMBER_EMAIL.");
  process.exit(2);
}

const HOME_PAGE = `<!DOCTYPE html>
<html lang="en">
  <title>Members' club</title>
  <h1>Members' club</h1>
  <form method="post" action="/sale"><button>Go to the sale</button></form>
</html>`;

/**
 * Replace this with a look-up in your own sessions. The shop trusts the address, so it must be one that you have
 * verified, and never one that the request merely states.
 * @param {import("node:http").IncomingMessage} _request
 */
function getSessionEmail(_request) {
  return MEMBER_EMAIL;
}

/**
 * Returns a single-use URL, valid for ten minutes, that signs in `email` and redirects to the sale.
 * @param {string} email
 * @returns {Promise<string>}
 */
async function createShopperLink(email) {
  const response = await fetch(new URL("/api/v1/shopper-links", DOORBUSTER_URL), {
    method: "POST",
    headers: { authorization: `Bearer ${DOORBUSTER_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ email, sale_id: SALE_ID }),
    signal: AbortSignal.timeout(10_000),
  });
  const body = await response.json();
  if (!response.ok) throw new Error(`POST /api/v1/shopper-links returned ${response.status}: ${body.detail}`);
  return body.url;
}

const server = createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/sale") {
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(HOME_PAGE);
    return;
  }
  try {
    response.writeHead(303, { location: await createShopperLink(getSessionEmail(request)) }).end();
  } catch (error) {
    console.error(String(error));
    response.writeHead(502, { "content-type": "text/plain" }).end("The shop did not let you in. Try again.");
  }
});
server.listen(Number(PORT), "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));
