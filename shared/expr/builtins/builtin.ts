import type { Instant } from "../../base/time.ts";
import { ConditionError } from "../errors.ts";
import type { CostBudget } from "../limits.ts";
import { isInteger, isNumeric, isOpen, typeName, type Type } from "../types.ts";
import type { Value } from "../values.ts";

export interface BuiltinContext {
  readonly result: Value;
  readonly now: Instant;
  readonly budget: CostBudget;
}

export interface Builtin {
  /** The type of a call with such arguments. Throws if they cannot be right. */
  readonly check: (args: readonly Type[], name: string) => Type;
  /** Trusts no argument, since `check` lets open types through. The caller has paid for reading string arguments. */
  readonly run: (args: readonly Value[], context: BuiltinContext) => Value;
}

export type Parameter = (type: Type) => boolean;

export const anything: Parameter = () => true;
export const number: Parameter = isNumeric;
export const integer: Parameter = isInteger;
export const text: Parameter = (type) => type.kind === "string";
export const list: Parameter = (type) => type.kind === "list";
export const map: Parameter = (type) => type.kind === "map";

export function either(...parameters: Parameter[]): Parameter {
  return (type) => parameters.some((accepts) => accepts(type));
}

/** A `check` from a list of parameters, of which the last `optional` may be left out. */
export function takes(
  parameters: readonly Parameter[],
  returns: Type | ((first: Type) => Type),
  { optional = 0 } = {},
): Builtin["check"] {
  return (args, name) => {
    if (args.length < parameters.length - optional) throw new ConditionError(`not enough arguments to call ${name}`);
    if (args.length > parameters.length) throw new ConditionError(`too many arguments to call ${name}`);
    const wrong = args.find((type, index) => !isOpen(type) && !parameters[index]?.(type));
    if (wrong) throw new ConditionError(`invalid argument for ${name} (type ${typeName(wrong)})`);
    return typeof returns === "function" ? returns(args[0] ?? { kind: "unknown" }) : returns;
  };
}

/** A `check` for one or more arguments of a kind. */
export function takesMany(parameter: Parameter, returns: Type): Builtin["check"] {
  return (args, name) => takes([parameter, ...args.slice(1).map(() => parameter)], returns)(args, name);
}
