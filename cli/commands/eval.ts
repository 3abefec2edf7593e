import { Command, Option } from "commander";
import { ConditionError } from "../../shared/conditions/condition-error.ts";
import { holds } from "../../shared/conditions/condition.ts";
import { explain } from "../../shared/conditions/explain.ts";
import { RESULT_SHAPES, type ResultShape } from "../../shared/conditions/result.ts";
import { EXIT, exitWith } from "../exit.ts";
import { readResult } from "../input/read-result.ts";
import { outputOption, type OutputOptions } from "../options.ts";
import { note, print, printData } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

interface EvalOptions extends OutputOptions {
  readonly result: string;
  readonly shape: ResultShape;
}

/** Of a long condition, how much is shown on either side of the fault. */
const SHOWN_AROUND = 60;

export function evalCommand(): Command {
  return new Command("eval")
    .description("Try a condition on a result: exits 0 if true, 1 if false, 4 if it cannot be evaluated")
    .argument("<condition>", "a successCondition or failureCondition, such as 'result[0] >= 0.95'")
    .requiredOption("--result <json>", "the provider's result, such as '[0.99]'; NaN, Inf and -Inf are allowed")
    .addOption(
      new Option("--shape <type>", "how the provider types a list; Prometheus's are floats")
        .choices(RESULT_SHAPES)
        .default("json"),
    )
    .addOption(outputOption())
    .action(tryCondition);
}

async function tryCondition(condition: string, { result: json, shape, output }: EvalOptions): Promise<void> {
  const result = readResult(json, shape);
  try {
    const value = holds(condition, result, Date.now(), shape);
    exitWith(value ? EXIT.ok : EXIT.failed);
    if (output) await printData({ condition, value }, output);
    else print(String(value));
  } catch (error) {
    if (!(error instanceof ConditionError)) throw error;
    exitWith(EXIT.error);
    const message = explain(error, condition, result);
    if (output) await printData({ condition, error: message, offset: error.at }, output);
    else note(`podless: ${plain(message)}`, ...pointAt(condition, error.at));
  }
}

function pointAt(condition: string, at: number | undefined): string[] {
  if (at === undefined) return [];
  const before = plain(condition.slice(Math.max(0, at - SHOWN_AROUND), at));
  return [`  ${before}${plain(condition.slice(at, at + SHOWN_AROUND))}`, `  ${" ".repeat(Array.from(before).length)}^`];
}
