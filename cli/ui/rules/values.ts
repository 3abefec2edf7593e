import { isObject } from "../../../shared/base/json.ts";
import { numberText as shortNumber } from "../../../shared/expr/print.ts";

/** In a path: each item of a list. */
export const EVERY = null;

export type ValuePath = readonly (string | number | typeof EVERY)[];

const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** The numbers at `path`, but for NaN, in a measurement's value. Lists there are flattened. */
export function numbersAt(value: string | undefined, path: ValuePath): number[] {
  const found = path.reduce<unknown[]>((items, key) => items.flatMap((item) => at(item, key)), [dataOf(value ?? "")]);
  return found
    .flat(2)
    .map((item) => (typeof item === "string" && NUMBER.test(item.trim()) ? Number(item) : item))
    .filter((item) => typeof item === "number");
}

/** A stored number, which is text if it is NaN or infinite. */
export function numberOf(stored: number | string): number {
  return typeof stored === "number" ? stored : Number(stored.replace("Inf", "Infinity"));
}

/** As a reason writes it, with the thousands of a large number set apart. */
export function numberText(number: number, limits: readonly number[] = []): string {
  const text = shortNumber(number, limits);
  const size = Math.abs(number);
  return size >= 1e4 && size < 1e15 ? Number(text).toLocaleString("en", { maximumFractionDigits: 20 }) : text;
}

function at(item: unknown, key: ValuePath[number]): unknown[] {
  if (!Array.isArray(item))
    return typeof key === "string" && isObject(item) && Object.hasOwn(item, key) ? [item[key]] : [];
  // CloudWatch's value has only the `Values` of each series.
  if (typeof key === "string") return key === "Values" ? [item] : [];
  return key === EVERY ? item : [item.at(key)];
}

/** A value is JSON, or a list as Go prints one: `[1 NaN +Inf]`. One that was cut to fit gives nothing but its text. */
function dataOf(value: string): unknown {
  const goList = value
    .trim()
    .replace(/NaN|<nil>/g, "null")
    .replace(/\+?Inf/g, "1e999")
    .replace(/[\s,]+/g, ",");
  for (const text of [value, goList]) {
    try {
      return JSON.parse(text);
    } catch {
      continue;
    }
  }
  return value;
}
