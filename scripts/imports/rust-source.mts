// Extracts module paths and string literals from Rust source, without compiling it.

export interface Token {
  /** The token's source text. For a string literal, the text between the quotes. */
  text: string;
  isString: boolean;
  line: number;
}

export interface ModuleReference {
  /** The first segment after the crate root, or `*` for a glob import of the root. */
  module: string;
  line: number;
}

export interface SourceSummary {
  references: ModuleReference[];
  /** The string literals outside items marked `#[cfg(test)]`. */
  strings: Token[];
  /** The module paths of the `mod name;` declarations marked `#[cfg(test)]`. */
  testModulePaths: string[][];
}

const TOKEN_PATTERN = new RegExp(
  [
    /(?<comment>\/\/[^\n]*|\/\*.*?\*\/)/s,
    /[bc]?r(?<hashes>#*)"(?<rawString>.*?)"\k<hashes>/s,
    /"(?<string>(?:\\.|[^"\\])*)"/s,
    /'(?:\\.[^']*|[^'\\])'/,
    /\w+|::|\S/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gsu",
);

function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  let [line, previousOffset] = [1, 0];
  for (const { 0: text, index: offset, groups = {} } of source.matchAll(TOKEN_PATTERN)) {
    line += source.slice(previousOffset, offset).split("\n").length - 1;
    previousOffset = offset;
    const content = groups.rawString ?? groups.string;
    if (groups.comment === undefined) tokens.push({ text: content ?? text, isString: content !== undefined, line });
  }
  return tokens;
}

function getCode(token: Token | undefined): string {
  return token && !token.isString ? token.text : "";
}

function getNestingChange(token: Token | undefined): number {
  const code = getCode(token);
  return Number(["{", "(", "["].includes(code)) - Number(["}", ")", "]"].includes(code));
}

/** Returns the index of the last token of the item or `{...}` group that starts at `startIndex`. */
function findItemEnd(tokens: Token[], startIndex: number): number {
  let depth = 0;
  for (let index = startIndex; index < tokens.length; index++) {
    depth += getNestingChange(tokens[index]);
    if (depth < 0 || (depth === 0 && [";", "}"].includes(getCode(tokens[index])))) return index;
  }
  return tokens.length;
}

/** Returns the top-level modules named by the path or use tree at `index`, which is relative to `modulePath`. */
function resolvePath(tokens: Token[], index: number, modulePath: string[]): string[] {
  const segment = getCode(tokens[index]);
  if (segment === "{") {
    const modules: string[] = [];
    for (let depth = 0, endIndex = findItemEnd(tokens, index); index < endIndex; index++) {
      depth += getNestingChange(tokens[index]);
      if (depth === 1 && ["{", ","].includes(getCode(tokens[index])) && index + 1 < endIndex) {
        modules.push(...resolvePath(tokens, index + 1, modulePath));
      }
    }
    return modules;
  }
  const basePath = new Map([
    ["crate", []],
    ["self", modulePath],
    ["super", modulePath.slice(0, -1)],
  ]).get(segment);
  if (!basePath) return [modulePath[0] ?? segment];
  // An alias of the crate root gives access to every module, like a glob import.
  return getCode(tokens[index + 1]) === "::" ? resolvePath(tokens, index + 2, basePath) : [basePath[0] ?? "*"];
}

/** Summarises `source`, the file of the module at `fileModulePath` (empty for the crate root). */
export function summarizeSource(source: string, fileModulePath: string[]): SourceSummary {
  const tokens = tokenize(source);
  const summary: SourceSummary = { references: [], strings: [], testModulePaths: [] };
  let inlineModules: { name: string; endIndex: number }[] = [];
  let testEndIndex = -1;
  for (const [index, token] of tokens.entries()) {
    const peekCode = (offset: number) => getCode(tokens[index + offset]);
    inlineModules = inlineModules.filter(({ endIndex }) => index < endIndex);
    const modulePath = [...fileModulePath, ...inlineModules.map(({ name }) => name)];

    if (token.isString) {
      if (index > testEndIndex) summary.strings.push(token);
    } else if (token.text === "#") {
      const attribute = tokens.slice(index, index + 7).map(getCode);
      if (attribute.join("") === "#[cfg(test)]") testEndIndex = Math.max(testEndIndex, findItemEnd(tokens, index));
    } else if (token.text === "mod") {
      if (peekCode(2) === "{") inlineModules.push({ name: peekCode(1), endIndex: findItemEnd(tokens, index) });
      else if (index < testEndIndex) summary.testModulePaths.push([...modulePath, peekCode(1)]);
    } else if (["crate", "self", "super"].includes(token.text) && peekCode(-1) !== "::") {
      const isPathStart = peekCode(1) === "::" || (peekCode(-1) === "use" && peekCode(1) === "as");
      const modules = isPathStart ? resolvePath(tokens, index, modulePath) : [];
      summary.references.push(...modules.map((module) => ({ module, line: token.line })));
    }
  }
  return summary;
}
