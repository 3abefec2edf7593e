import type { ResultShape } from "../../shared/conditions/result.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { truncate } from "../../shared/text.ts";

const STRING_OR_SPECIAL = /"(?:[^"\\]|\\[^])*"?|NaN|[+-]?Inf(?:inity)?/g;

/** JSON, and the floats that it lacks: bare, as a measurement's value shows them, or as `{"$float": "NaN"}`. */
export function readResult(text: string, shape: ResultShape): unknown {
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
    throw new InvalidInput(`--result is not JSON: ${truncate(text, 80) || "it is empty"}\n${advice}`, { cause: error });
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
