// The running `doorbuster demo`, whose details the global setup passes to the workers.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

export interface Demo {
  url: string;
  dataDirectory: string;
  apiKey: string;
  owner: { email: string; password: string };
}

export function getDemo(): Demo {
  return JSON.parse(requireEnvironmentVariable("END2END_DEMO"));
}

export function exportDemoToWorkers(demo: Demo): void {
  process.env.END2END_DEMO = JSON.stringify(demo);
}

export function getBinaryPath(): string {
  return requireEnvironmentVariable("DOORBUSTER_BIN");
}

/** Returns the environment with which other commands connect to the demo's MySQL and Redis. */
export async function readDemoEnvironment(dataDirectory: string): Promise<NodeJS.ProcessEnv> {
  const settings = await readFile(join(dataDirectory, "demo.env"), "utf8");
  const pairs = [...settings.matchAll(/^export (\w+)='(.*)'$/gm)].map(([, name, value]) => [name, value]);
  return { ...process.env, ...Object.fromEntries(pairs) };
}

/** Runs a command against the demo's MySQL and Redis and returns its stdout. Throws unless it exits with 0. */
export async function runDoorbuster(dataDirectory: string, ...args: string[]): Promise<string> {
  const env = await readDemoEnvironment(dataDirectory);
  try {
    return (await promisify(execFile)(getBinaryPath(), args, { env })).stdout.trim();
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`${message}\n${stdout}`);
  }
}

function requireEnvironmentVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. scripts/test shows how to run these tests.`);
  return value;
}
