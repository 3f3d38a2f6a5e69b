// Starts one demo shop for the whole run, and audits its inventory at the end.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exportDemoToWorkers, getBinaryPath, runDoorbuster } from "./demo";
import { type ServerProcess, startServerProcess } from "./server-process";

const BANNER_PATTERNS = ["Shop", "Email", "Password"].map((label) => new RegExp(`^${label}: +(\\S+)\\n`, "m"));

export default async function globalSetup(): Promise<() => Promise<void>> {
  const binaryPath = getBinaryPath();
  const dataDirectory = await mkdtemp(join(tmpdir(), "doorbuster-"));
  let server: ServerProcess | undefined;
  const stop = async () => {
    await server?.stop();
    await rm(dataDirectory, { recursive: true, force: true });
  };

  try {
    const args = ["demo", "--data-dir", dataDirectory, "--listen", "127.0.0.1:0", "--trusted-proxies", "127.0.0.1"];
    server = await startServerProcess(binaryPath, args, BANNER_PATTERNS);
    const [url = "", email = "", password = ""] = server.captures;
    const apiKey = await runDoorbuster(dataDirectory, "api-key", "create", "end2end");
    exportDemoToWorkers({ url, owner: { email, password }, dataDirectory, apiKey });
  } catch (error) {
    await stop();
    throw error;
  }
  return async () => {
    await runDoorbuster(dataDirectory, "audit").finally(stop);
  };
}
