import { Command, Option } from "commander";
import { InvalidInput } from "../../shared/base/errors.ts";
import { truncate } from "../../shared/base/text.ts";
import { explain, holds, judge } from "../../shared/expr/condition.ts";
import { ConditionError } from "../../shared/expr/errors.ts";
import { RESULT_SHAPES, type ResultShape } from "../../shared/expr/result.ts";
import { EXIT, exitWith } from "../exit.ts";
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
    const { reason } =
      judge(result, { successCondition: condition }, Date.now(), shape).explain?.({ name: "it" }) ?? {};
    const why = reason?.replace(/^it: /, "");
    if (output) await printData({ condition, value, reason: why }, output);
    else print(String(value));
    if (why && !output) note(plain(why));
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

const STRING_OR_SPECIAL = /"(?:[^"\\]|\\[^])*"?|NaN|[+-]?Inf(?:inity)?/g;

/** JSON, and the floats that it lacks: bare, as a measurement's value shows them, or as `{"$float": "NaN"}`. */
function readResult(text: string, shape: ResultShape): unknown {
  const json = text
    .replace(/^\ufeff/, "")
    .replace(STRING_OR_SPECIAL, (found) => (found.startsWith('"') ? found : JSON.stringify({ $float: found })));
  let result: unknown;
  try {
    result = JSON.parse(json, withSpecialFloats);
  } catch (error) {
    if (error instanceof InvalidInput) throw error;
    if (error instanceof RangeError) throw new InvalidInput("--result is nested too deeply", { cause: error });
    const advice = `Strings and keys need double quotes that the shell keeps, as in --result '{"status": "ok"}'`;
    const lines = [`--result is not JSON: ${truncate(text, 80) || "it is empty"}`, advice];
    throw new InvalidInput(
      lines.map((message) => ({ path: [], message })),
      { cause: error },
    );
  }
  if (shape === "floats" && ![result ?? []].flat().every((item) => typeof item === "number")) {
    throw new InvalidInput("with --shape floats, --result must be a number, a list of numbers or null");
  }
  return result;
}

function withSpecialFloats(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || !("$float" in value)) return value;
  const { $float: name } = value;
  if (name === "NaN") return NaN;
  if (typeof name === "string" && /^[+-]?Inf(inity)?$/.test(name)) return name.startsWith("-") ? -Infinity : Infinity;
  throw new InvalidInput('in --result, "$float" must be "NaN", "+Inf" or "-Inf"');
}
