import assert from "node:assert/strict";
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { findViolations } from "./check.mts";

const EMPTY_PROJECT = { "src/lib.rs": "", "domain/Cargo.toml": "", "app/Cargo.toml": "", "app/hydrate/Cargo.toml": "" };

function assertViolations(files: Record<string, string>, expected: string[]): void {
  using directory = mkdtempDisposableSync(join(tmpdir(), "doorbuster-imports-"));
  for (const [path, content] of Object.entries({ ...EMPTY_PROJECT, ...files })) {
    mkdirSync(dirname(join(directory.path, path)), { recursive: true });
    writeFileSync(join(directory.path, path), content);
  }
  assert.deepEqual(findViolations(directory.path), expected);
}

test("accepts imports of later layers, and ignores comments, strings and visibility", () => {
  const source = `use crate::{infra::{database, http}, jobs::x,};
    use super::{self as parent, http}; // crate::cli
    pub(crate) fn f<'a>(quote: &'a str) { ('"', '{', "crate::cli", r#"" crate::cli"#); }
    pub(super) mod inner { use super::super::cli; }`;
  assertViolations({ "src/jobs/a.rs": source, "src/local_servers.rs": "use crate::infra;" }, []);
});

test("rejects an unknown top-level module", () => {
  assertViolations({ "src/util/mod.rs": "" }, ["src/util/mod.rs: top-level module util is not in LAYERS"]);
});

for (const [path, source, imported] of [
  ["src/infra/a.rs", "fn f() { crate::cli::run(); }", "cli"],
  ["src/infra/a.rs", "use crate::{infra::{a, b}, http::z};", "http"],
  ["src/infra/a.rs", "use crate::*;", "*"],
  ["src/infra/a.rs", "use crate as root;", "*"],
  ["src/infra/a.rs", "use super::super::cli;", "cli"],
  ["src/infra/a.rs", "use super::{b, super::cli};", "cli"],
  ["src/infra/mod.rs", "mod a { use super::b; } use super::cli;", "cli"],
  ["src/infra/mod.rs", "#[cfg(test)] mod tests { use super::super::{cli}; }", "cli"],
  ["src/http/mod.rs", "use crate::jobs;", "jobs"],
  ["src/jobs/mod.rs", "use crate::http;", "http"],
  ["src/local_servers/mod.rs", "use crate::inventory;", "inventory"],
] as const) {
  test(`rejects \`${source}\` in ${path}`, () => {
    const expected = `${path}:2: ${path.split("/")[1]} must not import crate::${imported}`;
    assertViolations({ [path]: `\n${source}` }, [expected]);
  });
}

test("rejects forbidden dependencies in every manifest syntax", () => {
  const manifests = {
    "domain/Cargo.toml": [
      '[package]\nname = "doorbuster-domain"',
      '[dependencies]\nserde = "1"\nleptos.workspace = true\nruntime = { package = "tokio" }',
      '[dev-dependencies.redis]\nversion = "1"',
    ].join("\n"),
    "app/Cargo.toml": '[dependencies]\ndoorbuster-domain.workspace = true\ndoorbuster = { path = ".." }',
  };
  assertViolations(manifests, [
    ...["leptos", "tokio", "redis"].map((name) => `domain/Cargo.toml: must not depend on ${name}`),
    "app/Cargo.toml: must not depend on doorbuster",
  ]);
});

for (const [sql, table] of [
  ["INSERT IGNORE INTO `orders` (id) VALUES (?)", "orders"],
  ["UPDATE \\\n  variants SET stock = ?", "variants"],
  ["update entries set state = ?", "entries"],
  ["UPDATE sales s JOIN orders o ON o.sale_id = s.id SET o.state = ?", "orders"],
  ["UPDATE sales SET name = ?; UPDATE sales JOIN payments USING (id) SET state = ?", "payments"],
  ["DELETE FROM line_blocks WHERE sale_id = ?", "line_blocks"],
  ["DELETE r FROM sales s JOIN refunds r ON r.sale_id = s.id", "refunds"],
]) {
  test(`allows ${JSON.stringify(sql)} only in inventory and in tests`, () => {
    const item = `fn f() { query("${sql}"); }`;
    const files = {
      "src/inventory/store.rs": item,
      "src/jobs/mod.rs": `#[cfg(test)] mod tests; #[cfg(test)] mod inline { ${item} }`,
      "src/jobs/tests.rs": item,
      "src/http/mod.rs": `#[cfg(test)] mod inline {} ${item}`,
    };
    assertViolations(files, [`src/http/mod.rs:1: only inventory may write table ${table}`]);
  });
}

test("accepts reads of inventory tables, and writes of other tables", () => {
  const statements = [
    "SELECT id FROM orders FOR UPDATE OF orders",
    "INSERT INTO order_events SELECT id FROM orders ON DUPLICATE KEY UPDATE orders = 1",
    "UPDATE sales s JOIN orders o ON o.sale_id = s.id SET s.name = o.name",
    "UPDATE orders STRAIGHT_JOIN deliveries USING (sale_id) SET deliveries.name = '' WHERE person = ?",
    "DELETE s FROM sessions s JOIN orders o ON o.shopper_id = s.shopper_id",
    "cannot update orders",
  ];
  assertViolations({ "src/http/mod.rs": statements.map((sql) => `"${sql}"`).join() }, []);
});
