import { randomBytes } from "node:crypto";
import { createConnection } from "mysql2/promise";
import { getBinaryPath, getDemo, readDemoEnvironment } from "./demo";
import { startServerProcess } from "./server-process";

export interface EmptyShop {
  url: string;
  /** The URL that creates the first owner account. */
  setupUrl: string;
  stop: () => Promise<void>;
}

/** Runs `doorbuster serve` on a new database in the demo's MySQL. */
export async function serveEmptyShop(): Promise<EmptyShop> {
  const env = await readDemoEnvironment(getDemo().dataDirectory);
  const [databaseUrl, databaseName] = [new URL(env.DATABASE_URL ?? ""), `shop_${randomBytes(6).toString("hex")}`];
  const { hostname: host, port, username: user, password } = databaseUrl;
  const mysql = await createConnection({ host, port: Number(port), user, password });
  await mysql.query(`CREATE DATABASE ${databaseName}`).finally(() => mysql.end());
  databaseUrl.pathname = databaseName;

  const { captures, stop } = await startServerProcess(
    getBinaryPath(),
    ["serve", "--listen", "127.0.0.1:0", "--database-url", databaseUrl.href],
    [/Listening on (\S+)\n/, /Make one at (\S+)\n/],
    env,
  );
  const [url = "", setupUrl = ""] = captures;
  return { url, setupUrl, stop };
}
