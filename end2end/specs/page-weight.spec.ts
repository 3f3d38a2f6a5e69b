import { createUpcomingSale } from "../support/api";
import { expect, test } from "../support/fixtures";
import { visitSale } from "../support/storefront";

const MAX_FIRST_LOAD_BYTES = 150_000;

for (const language of ["en", "zh-CN"]) {
  test(`the first load of a goods page in ${language} is 150 KB or less, excluding images`, async ({ openDevice }) => {
    const page = await openDevice({ locale: language });
    await visitSale(page, await createUpcomingSale());
    const resources = await page.evaluate(() =>
      performance
        .getEntries()
        .filter((entry) => entry instanceof PerformanceResourceTiming)
        .map(({ name, transferSize }) => ({ path: new URL(name).pathname, bytes: transferSize })),
    );
    const countedResources = resources.filter(({ path }) => !path.startsWith("/pictures/"));

    expect(countedResources.find(({ path }) => path.endsWith(".wasm"))?.bytes).toBeGreaterThan(0);
    const totalBytes = countedResources.reduce((sum, { bytes }) => sum + bytes, 0);
    test.info().annotations.push({ type: "bytes", description: String(totalBytes) });
    expect(totalBytes, countedResources.map(({ path, bytes }) => `${bytes} ${path}`).join("\n")).toBeLessThanOrEqual(
      MAX_FIRST_LOAD_BYTES,
    );
  });
}
