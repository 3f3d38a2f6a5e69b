// Prints every violation of the project's dependency rules, and exits with 1 if there is any.
// Usage: node check.mts PROJECT_DIRECTORY

import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { summarizeSource } from "./rust-source.mts";

/** The top-level modules of src/. A module may import only the modules of later layers. */
const LAYERS = [
  ["main"],
  ["lib"],
  ["cli"],
  ["demo"],
  ["server"],
  ["http", "jobs"],
  ["app_state"],
  ["operations"],
  ["spreadsheets"],
  ["notifications"],
  ["payments"],
  ["orders"],
  ["catalog"],
  ["identity"],
  ["inventory"],
  ["local_servers"],
  ["infra"],
];

/** For each manifest, the packages that it must not depend on. */
const FORBIDDEN_DEPENDENCIES = {
  "domain/Cargo.toml": /^(doorbuster|(doorbuster-app|doorbuster-hydrate|leptos|tokio|axum|redis)([-_].+)?)$/,
  "app/Cargo.toml": /^doorbuster$/,
  "app/hydrate/Cargo.toml": /^doorbuster$/,
};

const INVENTORY_MODULE = "inventory";
const INVENTORY_TABLES = ["orders", "variants", "entries", "line_blocks", "payments", "refunds"];

/** Each pattern captures the single table that a statement writes. */
const WRITE_PATTERNS = [
  /\b(?:INSERT|REPLACE)(?: IGNORE)? INTO (\w+)/gi,
  /\bDELETE (?:IGNORE )?FROM (\w+)/gi,
  /\bTRUNCATE (?:TABLE )?(\w+)/g,
  /\bupdate (\w+) set\b/g,
];

function getLayerIndex(module: string): number {
  return LAYERS.findIndex((layer) => layer.includes(module));
}

/** Returns the table that `alias` names in `statement`, or `alias` itself if it is not an alias. */
function resolveAlias(statement: string, alias: string): string {
  return statement.match(new RegExp(`(?:FROM|JOIN|UPDATE|,) (\\w+) (?:AS )?${alias}\\b`))?.[1] ?? alias;
}

/** An assignment to an unqualified column counts as a write to every table that the `UPDATE` joins. */
function findUpdateTargets(statement: string): string[] {
  const [, tableList, assignments = ""] =
    statement.match(/(?<!\b(?:KEY|FOR) )\bUPDATE (.+?)(?: SET\b(.*?)(?: WHERE .*)?)?$/) ?? [];
  if (!tableList) return [];
  const aliases = [...assignments.matchAll(/(?:^|,) (?:(\w+)\.)?\w+ ?=/g)].map((match) => match[1]);
  const isQualified = aliases.length > 0 && aliases.every((alias) => alias !== undefined);
  return isQualified ? aliases.map((alias) => resolveAlias(statement, alias)) : tableList.split(/\W+/);
}

/** Returns the inventory tables that the SQL in `literal` writes. */
function findWrittenTables(literal: string): string[] {
  const sql = literal.replaceAll("`", "").replace(/(?:\\[nt]|\\|\s)+/g, " ");
  const targets = sql.split(";").flatMap((statement) => {
    const deletedAliases = statement.match(/\bDELETE ([\w, ]+?) FROM\b/)?.[1]?.split(/[, ]+/) ?? [];
    return [
      ...WRITE_PATTERNS.flatMap((pattern) => [...statement.matchAll(pattern)].map((match) => match[1] ?? "")),
      ...deletedAliases.map((alias) => resolveAlias(statement, alias)),
      ...findUpdateTargets(statement),
    ];
  });
  return [...new Set(targets.filter((target) => INVENTORY_TABLES.includes(target)))];
}

function findSourceViolations(projectDirectory: string): string[] {
  const files = globSync("src/**/*.rs", { cwd: projectDirectory })
    .toSorted()
    .map((path) => {
      const modulePath = path
        .replace(/(\/mod)?\.rs$/, "")
        .split("/")
        .slice(1);
      const module = modulePath[0] ?? "";
      const source = readFileSync(join(projectDirectory, path), "utf8");
      const isCrateRoot = ["src/lib.rs", "src/main.rs"].includes(path);
      return { path, module, modulePath, ...summarizeSource(source, isCrateRoot ? [] : modulePath) };
    });
  if (files.length === 0) return [`src: no Rust files in ${projectDirectory}`];
  const testModulePaths = files.flatMap((file) => file.testModulePaths);

  const violations: string[] = [];
  for (const { path, module, modulePath, references, strings } of files) {
    const layerIndex = getLayerIndex(module);
    if (layerIndex < 0) {
      violations.push(`${path}: top-level module ${module} is not in LAYERS`);
      continue;
    }
    for (const { module: imported, line } of references) {
      if (imported !== module && getLayerIndex(imported) <= layerIndex) {
        violations.push(`${path}:${line}: ${module} must not import crate::${imported}`);
      }
    }
    const isTestModule = testModulePaths.some((prefix) => prefix.every((name, index) => name === modulePath[index]));
    if (module === INVENTORY_MODULE || isTestModule) continue;
    for (const { text, line } of strings) {
      for (const table of findWrittenTables(text)) {
        violations.push(`${path}:${line}: only ${INVENTORY_MODULE} may write table ${table}`);
      }
    }
  }
  return violations;
}

/** Returns the package names in the dependency tables of `manifest`, including renamed packages. */
function listDependencies(manifest: string): string[] {
  return manifest.split(/^(?=\[)/m).flatMap((table) => {
    const header = table.match(/^\[.*dependencies(?:\.([\w-]+))?\]/);
    if (!header) return [];
    const keys = header[1] ?? table.match(/^[\w-]+(?=\s*[=.])/gm) ?? [];
    return [keys, table.match(/(?<=\bpackage\s*=\s*")[\w-]+/g) ?? []].flat();
  });
}

function findManifestViolations(projectDirectory: string): string[] {
  return Object.entries(FORBIDDEN_DEPENDENCIES).flatMap(([path, forbiddenPattern]) =>
    listDependencies(readFileSync(join(projectDirectory, path), "utf8"))
      .filter((name) => forbiddenPattern.test(name))
      .map((name) => `${path}: must not depend on ${name}`),
  );
}

export function findViolations(projectDirectory: string): string[] {
  return [...findManifestViolations(projectDirectory), ...findSourceViolations(projectDirectory)];
}

if (import.meta.main) {
  const violations = findViolations(process.argv[2] ?? ".");
  for (const violation of violations) console.error(violation);
  if (violations.length > 0) {
    console.error(`Violations: ${violations.length}. The rules are in scripts/imports/check.mts.`);
    process.exitCode = 1;
  }
}
