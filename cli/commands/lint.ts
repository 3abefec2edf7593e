import { Command, Option } from "commander";
import { counted } from "../../shared/base/text.ts";
import { EXIT, exitWith } from "../exit.ts";
import { sarifLog } from "../reports/sarif.ts";
import { note, print, printData } from "../terminal/output.ts";
import { findingLine } from "../views/finding.ts";
import { noAnalysisIn } from "./analyze/files.ts";
import { lintPaths } from "./lint/lint-paths.ts";

interface Options {
  readonly strict?: boolean;
  readonly output: "text" | "json" | "yaml" | "sarif";
}

export function lintCommand(): Command {
  return new Command("lint")
    .description("Find faults in AnalysisTemplates and AnalysisRuns without running them")
    .argument("<paths...>", 'files, or folders to search for YAML and JSON; "-" is standard input')
    .option("--strict", "fail on warnings too")
    .addOption(
      new Option("-o, --output <format>", "how to print the findings")
        .choices(["text", "json", "yaml", "sarif"])
        .default("text"),
    )
    .action(lint);
}

async function lint(paths: readonly string[], { strict, output }: Options): Promise<void> {
  const { findings, analyses } = await lintPaths(paths);
  // A mistyped folder must not look like a clean one.
  if (analyses === 0 && findings.length === 0) throw noAnalysisIn(paths);
  if (output === "text") print(...findings.map((finding) => findingLine(finding, finding)));
  else if (output === "sarif") await printData(sarifLog(findings), "json");
  else await printData({ findings }, output);

  const errors = findings.filter(({ severity }) => severity === "error").length;
  note(
    `${counted(analyses, "analysis", "analyses")}: ${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}`,
  );
  if (findings.some(({ rule }) => rule === "unreadable")) exitWith(EXIT.usage);
  else if (errors > 0 || (strict && findings.length > 0)) exitWith(EXIT.failed);
}
