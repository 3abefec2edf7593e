import { Command, Option } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { counted } from "../../shared/base/text.ts";
import { EXIT, exitWith } from "../exit.ts";
import { repeated } from "../options.ts";
import { sarifLog } from "../reports/sarif.ts";
import { note, print, printData } from "../terminal/output.ts";
import { findingLine } from "../views/finding.ts";
import { annotationLine } from "./lint/annotations.ts";
import { lintPaths, type LintResult } from "./lint/lint-paths.ts";
import { LINTED } from "./lint/repository.ts";
import { exclusion } from "./lint/search.ts";

interface Options {
  readonly strict?: boolean;
  readonly exclude?: readonly string[];
  readonly render: boolean;
  readonly output: "text" | "json" | "yaml" | "sarif" | "github";
}

export function lintCommand(): Command {
  return new Command("lint")
    .description(
      "Find mistakes in analyses, in the Rollouts, Stages and Verifications that run them, and in podless.yaml",
    )
    .argument("<paths...>", 'files, or folders to search, with their charts and overlays; "-" is standard input')
    .option("--strict", "fail on warnings too")
    .option("--exclude <pattern>", "leave out these paths, as in test or '**/*.draft.yaml'; may be repeated", repeated)
    .option("--no-render", "do not run Helm or Kustomize, and pass over what needs them")
    .addOption(
      new Option("-o, --output <format>", "how to print the findings; github annotates a pull request")
        .choices(["text", "json", "yaml", "sarif", "github"])
        .default("text"),
    )
    .action(lint);
}

async function lint(paths: readonly string[], { strict, output, exclude = [], render }: Options): Promise<void> {
  const result = await lintPaths(paths, { isExcluded: exclusion(exclude), render });
  const { findings, analyses, others, passedOver, silenced } = result;
  // A mistyped folder must not look like a clean one.
  if (analyses + others + passedOver + silenced + findings.length === 0)
    throw new InvalidInput(`there is no ${LINTED.what} to check in ${paths.join(", ")}`);

  if (output === "sarif") await printData(sarifLog(findings), "json");
  else if (output === "json" || output === "yaml") await printData({ findings }, output);
  else print(...findings.map((finding) => findingLine(finding, finding)));
  // `print` would defuse these, as it does any text that a CI system takes for a command.
  if (output === "github") process.stdout.write(findings.map((finding) => `${annotationLine(finding)}\n`).join(""));

  note(summaryOf(result));
  if (findings.some(({ rule }) => rule === "unreadable")) exitWith(EXIT.usage);
  else if (findings.some(({ severity }) => strict || severity === "error")) exitWith(EXIT.failed);
}

function summaryOf({ findings, analyses, others, passedOver, silenced }: LintResult): string {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const judged =
    counted(analyses, "analysis", "analyses") + (others > 0 ? ` and ${counted(others, "other object")}` : "");
  const counts = [
    counted(errors, "error"),
    counted(findings.length - errors, "warning"),
    ...(silenced > 0 ? [`${silenced} silenced`] : []),
    ...(passedOver > 0 ? [`${counted(passedOver, "file")} passed over`] : []),
  ];
  return `${judged}: ${counts.join(", ")}`;
}
