import { ConditionError } from "../../../shared/expr/errors.ts";
import { parseExpression } from "../../../shared/expr/parse.ts";
import { boundsOf, fixedNumber, OPERATORS, type Bound, type Operator } from "../../../shared/expr/thresholds.ts";
import type { ExprNode } from "../../../shared/expr/tree.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import { EVERY, type ValuePath } from "./values.ts";

/** A part of the result that can be read from a measurement's value, and which of its numbers counts if it has several. */
interface ResultPart {
  readonly path: ValuePath;
  readonly deciding?: "highest" | "lowest";
}

/** A number that a condition compares with. */
export interface Threshold {
  /** The name under which a measurement keeps what was compared with it. */
  readonly subject: string;
  /** For a measurement that keeps nothing: one whose value is the number itself, or one that release 0.1.0 stored. */
  readonly part?: ResultPart;
  readonly value: number;
  /** As in "needs ≥ 0.95". */
  readonly label: string;
  /** Where a number cannot pass, if this comparison alone is enough to say so. */
  readonly zone?: { readonly side: "above" | "below"; readonly phase: "Failed" | "Inconclusive" };
}

const SIGNS: Readonly<Record<Operator, string>> = { "<": "<", "<=": "≤", ">": ">", ">=": "≥", "==": "=", "!=": "≠" };

export function thresholdsOf({ successCondition, failureCondition }: Omit<Metric, "name" | "provider">): Threshold[] {
  const missed = failureCondition ? "Inconclusive" : "Failed";
  return [
    ...boundsIn(successCondition, true).map((bound) =>
      thresholdOf(bound, `${bound.needed ? "needs" : "passes"} ${SIGNS[bound.operator]}`, missed),
    ),
    ...boundsIn(failureCondition, false).map((bound) =>
      thresholdOf(bound, `fails ${SIGNS[OPERATORS[bound.operator].not]}`, "Failed"),
    ),
  ];
}

function boundsIn(condition: string | undefined, outcome: boolean): Bound[] {
  try {
    return condition ? boundsOf(parseExpression(condition), outcome) : [];
  } catch (error) {
    if (error instanceof ConditionError) return [];
    throw error;
  }
}

function thresholdOf(bound: Bound, label: string, phase: "Failed" | "Inconclusive"): Threshold {
  const { subject, operand, operator, limit, needed, loops } = bound;
  const side = operator.startsWith("<") ? "above" : operator.startsWith(">") ? "below" : undefined;
  const part = partOf(operand, loops);
  const inLoop = loops.length > 0 && (loops.at(-1)?.all === (side === "above") ? "highest" : "lowest");
  return {
    subject,
    part: part && { ...part, deciding: part.deciding ?? (inLoop || undefined) },
    value: limit,
    label: `${label} ${limit}`,
    zone: needed && side ? { side, phase } : undefined,
  };
}

function partOf(node: ExprNode, loops: Bound["loops"]): ResultPart | undefined {
  switch (node.kind) {
    case "name":
      return node.name === "result" ? { path: [] } : undefined;
    case "pointer": {
      const loop = loops.at(-1);
      const list = loop && node.name === "" ? partOf(loop.list, loops.slice(0, -1)) : undefined;
      return list && { path: [...list.path, EVERY] };
    }
    case "member": {
      const base = partOf(node.base, loops);
      const key =
        node.key.kind === "literal" && typeof node.key.value === "string" ? node.key.value : fixedNumber(node.key);
      return base && key !== undefined ? { path: [...base.path, key] } : undefined;
    }
    case "binary":
      return node.operator === "??" ? partOf(node.left, loops) : undefined;
    case "call": {
      const inner = node.args[0] && partOf(node.args[0], loops);
      if (["asFloat", "asInt", "float", "default"].includes(node.name)) return inner;
      if (!inner || node.args.length > 1 || !["max", "min"].includes(node.name)) return undefined;
      return { path: [...inner.path, EVERY], deciding: node.name === "max" ? "highest" : "lowest" };
    }
    default:
      return undefined;
  }
}
