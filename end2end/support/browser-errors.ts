import type { BrowserContext } from "@playwright/test";

/** Collects console errors, uncaught exceptions and CSP violations from every page of a test. */
export class BrowserErrors {
  private readonly messages: string[] = [];
  private readonly allowedPatterns: RegExp[] = [];

  async watchContext(context: BrowserContext): Promise<void> {
    context.on("console", (message) => {
      if (message.type() === "error") this.messages.push(`${message.text()} at ${message.location().url}`);
    });
    context.on("weberror", (error) => this.messages.push(`Uncaught ${error.error()}`));
    await context.addInitScript(() => {
      document.addEventListener("securitypolicyviolation", (event) => {
        console.error(`CSP violation: ${event.violatedDirective} blocked ${event.blockedURI}`);
      });
    });
  }

  /** Chromium logs every failed request as an error, even one that the test causes on purpose. */
  allowFailedRequest(reason: number | `net::${string}`, path: string): void {
    this.allowedPatterns.push(new RegExp(`^Failed to load resource: .*${reason}.* at .*${path}`));
  }

  listUnexpected(): string[] {
    return this.messages.filter((error) => !this.allowedPatterns.some((pattern) => pattern.test(error)));
  }
}
