import { isObject } from "../../../shared/base/json.ts";

/** In a path: each item of a list. */
export const EVERY = null;

export type ValuePath = readonly (string | number | typeof EVERY)[];

const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** The finite numbers at `path` in a measurement's value. Lists there are flattened. */
export function numbersAt(value: string | undefined, path: ValuePath): number[] {
  const found = path.reduce<unknown[]>((items, key) => items.flatMap((item) => at(item, key)), [dataOf(value ?? "")]);
  return found
    .flat(2)
    .map((item) => (typeof item === "string" && NUMBER.test(item.trim()) ? Number(item) : item))
    .filter((item): item is number => Number.isFinite(item));
}

/** As a condition would write it. */
export function pathText(path: ValuePath): string {
  const parts = path.map((key) => (typeof key === "string" ? `.${key}` : `[${key ?? "*"}]`));
  return `result${parts.join("")}`;
}

/** Four figures, or as many more as it takes to stay on the same side of each of `limits`. */
export function numberText(number: number, limits: readonly number[] = []): string {
  const size = Math.abs(number);
  let figures = size < 1e15 ? Math.max(4, Math.floor(Math.log10(size)) + 1) : 4;
  const crosses = (limit: number): boolean =>
    Math.sign(Number(number.toPrecision(figures)) - limit) !== Math.sign(number - limit);
  // A rate of 0.99999 is not 1, whatever the conditions are.
  while (figures < 17 && [1, ...limits].some(crosses)) figures++;
  const rounded = Number(number.toPrecision(figures));
  return size >= 1e4 && size < 1e15 ? rounded.toLocaleString("en", { maximumFractionDigits: 20 }) : String(rounded);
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
    .replace(/NaN|[+-]?Inf|<nil>/g, "null")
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
