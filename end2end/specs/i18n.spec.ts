import { expectAccessible } from "../support/accessibility";
import { createEmailAddress, createSale } from "../support/api";
import { expect, test } from "../support/fixtures";
import { getButton, getDetailValue, getField, getHeading } from "../support/locators";
import { getStockText, readEmail, visitSale } from "../support/storefront";

test.use({ locale: "zh-CN" });

test("a Chinese browser gets pages, live text and emails in Chinese", { tag: "@phone" }, async ({
  page,
  openDevice,
}) => {
  const [sale, email] = [await createSale({ stock: 1200 }), createEmailAddress()];
  await visitSale(page, sale);
  await expect(page.locator("html")).toHaveAttribute("lang", "zh-CN");
  await expect(getStockText(page)).toHaveText("共 1,200 件，剩余 1,200 件");
  await expect(page.locator(".timing-head")).toContainText(/\d+月\d+日.*结束/);
  await expectAccessible(page);

  // The page is cached, and each language has its own copy.
  const englishPage = await openDevice({ locale: "en-GB" });
  await visitSale(englishPage, sale);
  await expect(getStockText(englishPage)).toHaveText("1,200 of 1,200 left");

  await getButton(page, "登录后购买").click();
  await getField(page, "邮箱地址").fill(email);
  await getButton(page, "发送验证码").click();
  await getField(page, "验证码").fill((await readEmail(page, email, "登录验证码")).match(/^\d{8}$/m)?.[0] ?? "");
  await getButton(page, "登录").click();
  await getButton(page, "立即抢购").click();
  await expect(getHeading(page)).toHaveText("抢到了");
  await page.getByRole("button", { name: "测试付款" }).click();
  await expect(getHeading(page)).toHaveText("购买成功");
  await expect(getDetailValue(page, "合计")).toHaveText("€89.00");
  expect(await readEmail(page, email, "的收据")).toContain("合计");
});
