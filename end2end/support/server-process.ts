// Child processes that run until a test stops them.

import { spawn } from "node:child_process";

const START_TIMEOUT_MS = 180_000;

export interface ServerProcess {
  /** The first capture group of each pattern in the process's stdout. */
  captures: string[];
  stop: () => Promise<void>;
}

/** Spawns `command`, and waits until its stdout matches all `patterns`. */
export async function startServerProcess(
  command: string,
  args: string[],
  patterns: RegExp[],
  env = process.env,
): Promise<ServerProcess> {
  const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
  const stop = async () => {
    child.kill("SIGINT");
    await exited;
  };
  const ready = new Promise<string[]>((resolve, reject) => {
    let stdout = "";
    const rejectStart = (reason: string) => reject(new Error(`${command} ${reason}. Its stdout:\n${stdout}`));
    setTimeout(() => rejectStart(`was not ready within ${START_TIMEOUT_MS} ms`), START_TIMEOUT_MS).unref();
    exited.then((outcome) => rejectStart(`exited (${outcome})`));
    child.stdout.on("data", (chunk) => {
      stdout += chunk;
      const captures = patterns.flatMap((pattern) => stdout.match(pattern)?.[1] ?? []);
      if (captures.length === patterns.length) resolve(captures);
    });
  });
  try {
    return { captures: await ready, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
