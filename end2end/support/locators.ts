// Locators that apply to any page.

import type { Locator, Page } from "@playwright/test";

type Scope = Page | Locator;

export const getButton = (scope: Scope, name: string) => scope.getByRole("button", { name, exact: true });
export const getLink = (scope: Scope, name: string) => scope.getByRole("link", { name, exact: true });
export const getField = (scope: Scope, label: string) => scope.getByLabel(label, { exact: true });
export const getHeading = (page: Page) => page.getByRole("heading", { level: 1 });

/** Returns the badge with the state of the page's sale or order. */
export const getBadge = (scope: Scope) => scope.locator(".badge").first();

/** Returns the value of `label` in a description list, such as a receipt. */
export function getDetailValue(scope: Scope, label: string): Locator {
  return scope.locator(`.facts dt:text-is("${label}") + dd`);
}

export const getRow = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });

/** Expands the `<details>` element whose summary contains `label`. */
export function expandDetails(page: Page, label: string): Promise<void> {
  return page.locator("summary", { hasText: label }).click();
}
