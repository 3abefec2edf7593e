import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Log } from "sarif";
import { RULES } from "../../functions/analysis/index.ts";
import manifest from "../../package.json" with { type: "json" };
import type { PlacedFinding } from "../commands/lint/lint-paths.ts";

/** SARIF 2.1.0, which code scanning shows on a pull request's lines. */
export function sarifLog(findings: readonly PlacedFinding[]): Log {
  const rules = Object.entries(RULES).map(([id, { severity, summary }]) => ({
    id,
    shortDescription: { text: summary },
    defaultConfiguration: { level: severity },
  }));
  const results = findings.map(({ rule, severity, message, remedy, file, line, column }) => ({
    ruleId: rule,
    level: severity,
    // In SARIF's plain text, brackets make a link and braces a placeholder.
    message: { text: `${message}\n${remedy}`.replace(/\](?=\()/g, "\\]").replace(/[{}]/g, "$&$&") },
    locations: [
      {
        physicalLocation: { artifactLocation: { uri: uriOf(file) }, region: { startLine: line, startColumn: column } },
      },
    ],
  }));
  return {
    version: "2.1.0",
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    runs: [{ tool: { driver: { name: "podless", version: manifest.version, rules } }, results }],
  };
}

/** From the working folder where it can be, since that is how a viewer finds the file in a repository. */
function uriOf(file: string): string {
  const path = relative(".", file);
  return path.startsWith("..") || isAbsolute(path)
    ? pathToFileURL(file).href
    : path.split(sep).map(encodeURIComponent).join("/");
}
