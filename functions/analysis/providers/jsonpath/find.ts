import { isObject } from "../../../../shared/base/json.ts";
import type { Operator, JsonPath, PathStep, JsonPathTemplate } from "./parse.ts";

/** `..` and unions multiply, so a short path can ask for endless work. */
const MAX_VISITS = 2_000_000;

/** Making and catching an error takes about as long as this many visits. */
const VISITS_FOR_AN_ERROR = 20;
/** And comparing this many characters as long as one. */
const CHARACTERS_PER_VISIT = 256;

class TooMuchWork extends Error {}

/** Every value that a template selects, in order. As in Argo, a field that no value has is an error. */
export function findAll(template: JsonPathTemplate, root: unknown): unknown[] {
  return new Search().template(template, root);
}

class Search {
  #visits = 0;

  template(template: JsonPathTemplate, root: unknown): unknown[] {
    return template.flatMap((part) => {
      const values = this.#follow(part.path, [root]);
      return part.type === "path" ? values : values.flatMap((value) => this.template(part.body, value));
    });
  }

  #follow(path: JsonPath, start: unknown[]): unknown[] {
    this.#spend(start);
    return path.reduce((values, step) => this.#take(step, values), start);
  }

  #spend(values: unknown[]): unknown[] {
    this.#visit(values.length);
    return values;
  }

  #visit(count: number): void {
    this.#visits += count;
    if (this.#visits > MAX_VISITS) throw new TooMuchWork(`the path visits more than ${MAX_VISITS} values`);
  }

  #take(step: PathStep, values: unknown[]): unknown[] {
    // A step looks at each value, even if it selects nothing of it.
    this.#visit(values.length / 2);
    const each = (select: (value: unknown) => unknown[]): unknown[] =>
      values.flatMap((value) => this.#spend(select(value)));
    switch (step.type) {
      case "literal":
        return typeof step.value === "string" ? [step.value] : each(() => [step.value]);
      case "field": {
        const found = each((value) => (isObject(value) && Object.hasOwn(value, step.name) ? [value[step.name]] : []));
        if (found.length === 0 && values.length > 0) throw new Error(`${step.name} is not found`);
        return found;
      }
      case "children":
        // To kubectl, text is a list of bytes.
        return each((value) => (typeof value === "string" ? this.#bytesOf(value) : childrenOf(value)));
      case "descendants":
        return values.flatMap((value) => this.#withDescendants(value));
      case "index":
        return each((value) => (value === null ? [] : [itemOf(listOf(value), step.index)]));
      case "slice": {
        const selected: unknown[][] = [];
        for (const value of values.filter((given) => given !== null)) {
          const items = this.#spend(sliceOf(listOf(value), step));
          // kubectl looks no further than the first empty slice.
          if (items.length === 0) break;
          selected.push(items);
        }
        return selected.flat();
      }
      case "union":
        return step.paths.flatMap((path) => this.#follow(path, values));
      case "having":
        return each((value) => listOf(value).filter((item) => this.#has(step.path, item)));
      case "where":
        return each((value) => listOf(value).filter((item) => this.#holds(step, item)));
    }
  }

  #bytesOf(text: string): number[] {
    if (text.length > MAX_VISITS) this.#visit(text.length);
    return [...Buffer.from(text)];
  }

  /** Parents first. Like kubectl it leaves out whatever has no parts, and counts text as having some. */
  #withDescendants(root: unknown): unknown[] {
    const found: unknown[] = [];
    const pending = [root];
    while (pending.length > 0) {
      const value = pending.pop();
      const children = this.#spend(childrenOf(value));
      if (children.length > 0 || (typeof value === "string" && value !== "")) found.push(value);
      for (const child of children.reverse()) pending.push(child);
    }
    return found;
  }

  #has(path: JsonPath, item: unknown): boolean {
    try {
      return this.#follow(path, [item]).length > 0;
    } catch (error) {
      if (error instanceof TooMuchWork) throw error;
      this.#visit(VISITS_FOR_AN_ERROR);
      return false;
    }
  }

  #holds({ left, operator, right }: Extract<PathStep, { type: "where" }>, item: unknown): boolean {
    const operand = (path: JsonPath): unknown => {
      const values = this.#follow(path, [item]);
      if (values.length > 1) throw new Error("can only compare one element at a time");
      return values[0];
    };
    const a = operand(left);
    const b = a === undefined ? undefined : operand(right);
    if (typeof a === "string") this.#visit(a.length / CHARACTERS_PER_VISIT);
    return b !== undefined && compare(a, operator, b);
  }
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "a list" : isObject(value) ? "a map" : `a ${typeof value}`;
}

function listOf(value: unknown): unknown[] {
  if (!Array.isArray(value)) throw new Error(`${typeOf(value)} is not array or slice`);
  return value;
}

function childrenOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : [];
}

function outOfBounds(index: number, list: readonly unknown[]): Error {
  return new Error(`array index out of bounds: index ${index}, length ${list.length}`);
}

function itemOf(list: readonly unknown[], index: number): unknown {
  if (index >= list.length || index < -list.length) throw outOfBounds(index, list);
  return list.at(index);
}

function sliceOf(
  list: readonly unknown[],
  { start = 0, end = list.length, step = 1 }: Extract<PathStep, { type: "slice" }>,
): unknown[] {
  const from = start < 0 ? start + list.length : start;
  const to = end < 0 ? end + list.length : end;
  if (from === to) return [];
  if (from < 0 || from >= list.length) throw outOfBounds(from, list);
  if (to < 0 || to > list.length) throw outOfBounds(to - 1, list);
  if (from > to) throw new Error(`starting index ${from} is greater than ending index ${to}`);
  if (step <= 0) throw new Error("step must be > 0");
  return Array.from({ length: Math.ceil((to - from) / step) }, (_, index) => list[from + index * step]);
}

function compare(a: unknown, operator: Operator, b: unknown): boolean {
  const equality = operator === "==" || operator === "!=";
  let order: number;
  if (typeof a === "number" && typeof b === "number") order = a === b ? 0 : a - b;
  else if (typeof a === "string" && typeof b === "string") order = a === b ? 0 : a < b ? -1 : 1;
  else if (typeof a === "boolean" && typeof b === "boolean" && equality) order = Number(a) - Number(b);
  else throw new Error(`incompatible types for comparison: ${typeOf(a)} ${operator} ${typeOf(b)}`);
  return { "==": order === 0, "!=": order !== 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0 }[
    operator
  ];
}
