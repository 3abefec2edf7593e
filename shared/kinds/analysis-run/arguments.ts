import type { Path, Problem } from "../../base/errors.ts";
import { quoted, truncate } from "../../base/text.ts";
import { suggestion } from "../../base/validation.ts";
import { InvalidAnalysis, LIMITS, unresolvedArgumentsMessage, type Argument, type Metric } from "./spec.ts";

/** What validation and scheduling see in place of a secret, as in Argo. */
export const SECRET_PLACEHOLDER = "temp-for-secret";

/** Each argument's value by name. `secrets` has the values that were read for this step, if any were. */
export function argumentValues(
  args: readonly Argument[] = [],
  secrets?: ReadonlyMap<string, string>,
): ReadonlyMap<string, string> {
  return new Map(
    args.map(({ name, value, valueFrom }, index) => {
      if (valueFrom?.secretKeyRef) return [name, secrets?.get(name) ?? SECRET_PLACEHOLDER];
      if (value !== undefined) return [name, value];
      const cause = `argument "${name}" was not supplied`;
      throw new InvalidAnalysis(["spec", "args", index], cause, unresolvedArgumentsMessage(cause));
    }),
  );
}

export function substitute(metrics: readonly Metric[], values: ReadonlyMap<string, string>): Metric[] {
  return substituteIn([...metrics], values, ["spec", "metrics"]);
}

/** Replaces each `{{args.x}}` in every text and key of `root`, once: a tag inside a value stays as it is. */
export function substituteIn<Root>(root: Root, values: ReadonlyMap<string, string>, at: Path): Root {
  let added = 0;

  function refuse(path: Path, cause: string, advice = "", code?: Problem["code"]): never {
    throw new InvalidAnalysis(path, cause + advice, unresolvedArgumentsMessage(cause), code);
  }

  function valueOf(tag: string, path: Path): string {
    const name = /^args\.(.*)$/s.exec(tag.trim())?.[1];
    const value = name === undefined ? undefined : values.get(name);
    if (value === undefined)
      refuse(path, `failed to resolve {{${truncate(tag, 100)}}}`, tagAdvice(name, values), "undeclared-argument");
    added += value.length;
    if (added > LIMITS.substitutedLength) {
      refuse(path, `arguments add more than ${LIMITS.substitutedLength} characters to the metrics`);
    }
    return value;
  }

  function inText(text: string, path: Path): string {
    let done = "";
    let from = 0;
    for (let open = text.indexOf("{{"); open >= 0; open = text.indexOf("{{", from)) {
      const close = text.indexOf("}}", open + 2);
      if (close < 0) refuse(path, `"{{" has no "}}" after it`);
      done += text.slice(from, open) + valueOf(text.slice(open + 2, close), path);
      from = close + 2;
    }
    return done + text.slice(from);
  }

  function inValue(value: unknown, path: Path): unknown {
    if (typeof value === "string") return inText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => inValue(item, [...path, index]));
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [inText(key, [...path, key]), inValue(item, [...path, key])]),
    );
  }

  // Texts became other texts, and no field's name has a tag, so the shape is the same.
  return inValue(root, at) as Root;
}

function tagAdvice(name: string | undefined, values: ReadonlyMap<string, string>): string {
  if (name === undefined) return ". Only {{args.NAME}} is replaced";
  return `.${suggestion(name, [...values.keys()]) || ` Declare ${quoted(name, 100)} under "args".`}`;
}

/** A caller's argument overrides the declared one of its name, whether that has a value or a Secret. */
export function overrideArgument(declared: Argument, given: readonly Argument[]): Argument {
  return given.findLast((other) => other.name === declared.name && isSupplied(other)) ?? declared;
}

export function isSupplied({ value, valueFrom }: Argument): boolean {
  return value !== undefined || valueFrom?.secretKeyRef !== undefined;
}
