// Puts what decided a condition into words.

import { truncate } from "../base/text.ts";
import { mainCauses, type Cause } from "./decide.ts";
import { expressionText, isComparison, valueText } from "./print.ts";
import { fixedNumber } from "./thresholds.ts";
import type { ExprNode } from "./tree.ts";
import { List, numericOf, type Value } from "./values.ts";

const MAX_CAUSES = 3;
const MAX_EXPRESSION_CHARS = 160;

/** What was judged. */
export interface Judged {
  /** The metric's name. */
  readonly name: string;
  readonly result: Value;
  /** What to call an element of a result that is a list, such as a series by its labels. */
  readonly elementName?: (index: number) => string;
}

/** Why a successCondition was false, or a failureCondition true, as in `up was 0, and needs result[0] >= 1`. */
export function reasonText(
  field: "successCondition" | "failureCondition",
  causes: readonly Cause[],
  judged: Judged,
): string {
  const main = mainCauses(causes);
  const shown = main.slice(0, MAX_CAUSES);
  const isSuccess = field === "successCondition";
  const wanted = (cause: Cause): boolean => cause.held !== isSuccess;
  const observations = [...new Set(shown.flatMap((cause) => observationsOf(cause, shown, judged)))];
  const [only] = shown;
  const isAboutWhole = observations.length === 1 && observations[0]?.startsWith("was ") === true;
  const start = `${judged.name}${isAboutWhole ? " " : ": "}${observations.join(" and ")}`;
  // `result.ok was false` says all that there is to say.
  if (!isAboutWhole && shown.every(({ node, operands }) => operands[0]?.node === node)) return start;

  const isBrief = shown.length === 1 && only?.operands.length === 1 && isSuccess && !isAboutWhole;
  const rules = shown.map((cause) => ruleText(cause, wanted(cause), isBrief));
  const more = main.length > shown.length ? [`${main.length - shown.length} more`] : [];
  const rule = isSuccess
    ? `needs ${[...rules, ...more].join(" or ")}`
    : `fails when ${[...rules, ...more].join(" and ")}`;
  return observations.length > 0 ? `${start}, and ${rule}` : `${start}whatever the result, it ${rule}`;
}

function observationsOf({ operands }: Cause, all: readonly Cause[], { result, elementName }: Judged): string[] {
  const limits = all.flatMap(limitsOf);
  const length = result instanceof List ? result.items.length : 0;
  const isAlone = new Set(all.flatMap((cause) => cause.operands.map(({ text }) => text))).size === 1;
  return operands.map(({ text, value }) => {
    const was = `was ${valueText(value, limits)}`;
    const [, index] = /^result\[(\d+)\]$/.exec(text) ?? [];
    if (isAlone && (text === "result" || (index !== undefined && length === 1))) return was;
    const name = index !== undefined && length > 1 ? elementName?.(Number(index)) : undefined;
    return `${name ?? truncate(text, MAX_EXPRESSION_CHARS)} ${was}`;
  });
}

/** The numbers that a value must not be rounded across. */
function limitsOf({ node, operands }: Cause): number[] {
  const fixed = node.kind === "binary" ? [node.left, node.right].flatMap((side) => fixedNumber(side) ?? []) : [];
  return [...fixed, ...(operands.length > 1 ? operands.map(({ value }) => Number(numericOf(value))) : [])];
}

/** The cause as it would read with the value `wanted`. */
function ruleText({ node: written, item, operands }: Cause, wanted: boolean, isBrief: boolean): string {
  const node = wanted ? written : opposite(written);
  const text = expressionText(node, item);
  const subject = operands[0];
  // Where the subject has just been named, `< 0.01` is enough.
  const isRepeated = isBrief && isComparison(node) && subject && text.startsWith(`${subject.text} `);
  return truncate(isRepeated ? text.slice(subject.text.length + 1) : text, MAX_EXPRESSION_CHARS);
}

/** The opposite of `a < b` is not `a >= b`, since both are false of NaN. */
function opposite(node: ExprNode): ExprNode {
  if (node.kind === "binary" && (node.operator === "==" || node.operator === "!="))
    return { ...node, operator: node.operator === "==" ? "!=" : "==" };
  return { kind: "unary", at: node.at, operator: "!", operand: node };
}
