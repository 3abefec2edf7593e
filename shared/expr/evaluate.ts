import type { Instant } from "../base/time.ts";
import { mapKeyOf, member, slice } from "./access.ts";
import type { Builtin, BuiltinContext } from "./builtins/builtin.ts";
import { functionNamed, methodNamed, unknownName } from "./builtins/builtins.ts";
import type { Types } from "./check.ts";
import { sortedBy } from "./compare.ts";
import { ConditionError, withOffset } from "./errors.ts";
import { CostBudget } from "./limits.ts";
import { calculate, negate, operate } from "./operators.ts";
import { Patterns } from "./patterns.ts";
import { constantOf, withLoopsJoined } from "./shortcuts.ts";
import type { ExprNode, LoopName, NodeOf } from "./tree.ts";
import { asBoolean, asList, asText, Dictionary, expected, isNil, List, typeOf, type Value } from "./values.ts";

export interface Inputs {
  /** Left out for a time expression. */
  readonly result?: Value;
  readonly now: Instant;
  /** From `check`. Without them, a few expressions get a value where expr gives an error. */
  readonly types?: Types;
  /** Hears of each operation that takes two values, as it is made. */
  readonly onOperation?: (node: ExprNode, left: Value, right: Value, outcome: Value) => void;
}

/** The innermost variable or predicate, which leads to those around it. */
export type Scope = Readonly<
  { outer: Scope | undefined } & ({ name: string; value: Value } | { item: Value; index: number; accumulated: Value })
>;

export function evaluate(tree: ExprNode, inputs: Inputs): Value {
  return new Evaluator(inputs).value(tree, outermostScope(inputs));
}

export function outermostScope({ result }: Inputs): Scope | undefined {
  return result === undefined ? undefined : { outer: undefined, name: "result", value: result };
}

/** All that one instance evaluates counts against one budget. */
export class Evaluator {
  readonly #budget = new CostBudget();
  readonly #patterns = new Patterns(this.#budget);
  readonly #inputs: Inputs;
  readonly #context: BuiltinContext;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
    this.#context = { result: inputs.result ?? null, now: inputs.now, budget: this.#budget };
  }

  value(node: ExprNode, scope: Scope | undefined): Value {
    return this.#reach(node, scope) ?? null;
  }

  /** Undefined where `?.` has met nil. */
  #reach(node: ExprNode, scope: Scope | undefined): Value | undefined {
    try {
      this.#budget.spend(1);
      return this.#run(node, scope);
    } catch (error) {
      throw withOffset(error, node.at);
    }
  }

  #run(node: ExprNode, scope: Scope | undefined): Value | undefined {
    switch (node.kind) {
      case "literal":
        return node.value;
      case "name":
      case "pointer":
        return lookUp(node, scope);
      case "list":
        this.#budget.allocate(node.items.length);
        return new List(this.#values(node.items, scope));
      case "map": {
        this.#budget.allocate(node.entries.length);
        const entries = node.entries.map(([k, v]) => [asText(this.value(k, scope)), this.value(v, scope)] as const);
        // Of two entries with one key, expr keeps the first.
        return new Dictionary(entries.reverse());
      }
      case "unary": {
        const operand = this.value(node.operand, scope);
        return node.operator === "!" ? !asBoolean(operand) : node.operator === "-" ? negate(operand) : operand;
      }
      case "binary":
        return this.#binary(node, scope);
      case "conditional":
        return this.value(asBoolean(this.value(node.test, scope)) ? node.then : node.otherwise, scope);
      case "member":
      case "method": {
        const continues = node.dotted && (node.base.kind === "member" || node.base.kind === "method");
        const base = continues ? this.#reach(node.base, scope) : this.value(node.base, scope);
        if (base === undefined || (node.optional && isNil(base))) return undefined;
        if (node.kind === "member") return member(base, this.value(node.key, scope), this.#budget);
        return this.#call(methodNamed(node.name), [base, ...this.#values(node.args, scope)]);
      }
      case "slice": {
        const [base, from, to] = [node.base, node.from, node.to].map((part) => part && this.value(part, scope));
        return slice(base ?? null, from, to, this.#budget);
      }
      case "call": {
        const builtin = functionNamed(node.name, this.#inputs.result !== undefined);
        return this.#call(builtin, this.#values(node.args, scope));
      }
      case "loop":
        return this.#loop(node, scope);
      case "let":
        return this.value(node.body, { outer: scope, name: node.name, value: this.value(node.value, scope) });
      case "sequence":
        this.value(node.before, scope);
        return this.value(node.last, scope);
    }
  }

  #values(nodes: readonly ExprNode[], scope: Scope | undefined): Value[] {
    return nodes.map((node) => this.value(node, scope));
  }

  #call(builtin: Builtin, args: readonly Value[]): Value {
    for (const arg of args) if (typeof arg === "string") this.#budget.spend(arg.length);
    return builtin.run(args, this.#context);
  }

  #binary(node: NodeOf<"binary">, scope: Scope | undefined): Value {
    const { operator } = node;
    if (operator === "&&" || operator === "||") {
      const joined = withLoopsJoined(node);
      if (joined !== node) return this.value(joined, scope);
      const constant = constantOf(node);
      if (constant !== undefined) return constant;
      const left = asBoolean(this.value(node.left, scope));
      return left === (operator === "||") ? left : this.value(node.right, scope);
    }
    let left = this.value(node.left, scope);
    if (operator === "??") return isNil(left) ? this.value(node.right, scope) : left;
    const right = this.value(node.right, scope);
    if (operator === "==" || operator === "!=") this.#holdToTypes(node, [left, right]);
    if (operator === "in") left = this.#needle(node, left);
    const outcome = operate(operator, left, right, this.#budget, this.#patterns);
    this.#inputs.onOperation?.(node, left, right, outcome);
    return outcome;
  }

  /** expr compares two ints, or two strings, without looking. So `max(0, 0.5) == 0`, typed by its 0, is an error. */
  #holdToTypes({ left, right }: NodeOf<"binary">, values: readonly Value[]): void {
    const kind = this.#inputs.types?.get(left)?.kind;
    if ((kind !== "int" && kind !== "string") || this.#inputs.types?.get(right)?.kind !== kind) return;
    for (const value of values) if (typeOf(value).kind !== kind) expected(kind, value);
  }

  /** expr turns a list that is written out in strings, or in ints, into a set that takes only that type. */
  #needle({ left, right }: NodeOf<"binary">, needle: Value): Value {
    if (right.kind !== "list" || right.items.length === 0) return needle;
    const allAre = (type: string): boolean =>
      right.items.every((item) => item.kind === "literal" && typeof item.value === type);
    if (allAre("string")) return mapKeyOf(needle);
    const isSet = this.#inputs.types?.get(left)?.kind === "int" && allAre("bigint");
    return isSet && typeof needle !== "bigint" ? expected("int", needle) : needle;
  }

  #loop({ name, list, predicate, extra }: NodeOf<"loop">, outer: Scope | undefined): Value {
    const { items } = asList(this.value(list, outer));
    // expr adds such a list from the right, which rounds differently.
    const isWrittenOut = list.kind === "list" && items.length > 1 && list.items.map(constantOf).includes(undefined);
    if (name === "sum" && !predicate && isWrittenOut) {
      return items.reduceRight((sum, item) => operate("+", item, sum, this.#budget, this.#patterns));
    }
    if (!predicate) this.#budget.spend(items.length);
    return RUN_LOOP[name]({
      items,
      apply: (item, index, accumulated = null) =>
        predicate ? this.value(predicate, { outer, item, index, accumulated }) : item,
      extra: extra && this.value(extra, outer),
      budget: this.#budget,
    });
  }
}

function lookUp({ kind, name }: NodeOf<"name" | "pointer">, innermost: Scope | undefined): Value {
  for (let scope = innermost; scope; scope = scope.outer) {
    if ("name" in scope) {
      if (kind === "name" && scope.name === name) return scope.value;
    } else if (kind === "pointer") {
      if (name === "") return scope.item;
      if (name === "index") return BigInt(scope.index);
      if (name === "acc") return scope.accumulated;
    }
  }
  throw unknownName(kind === "pointer" ? `#${name}` : name, []);
}

interface Loop {
  readonly items: readonly Value[];
  /** The predicate's value for one item, or the item itself if there is no predicate. */
  readonly apply: (item: Value, index: number, accumulated?: Value) => Value;
  readonly extra: Value | undefined;
  readonly budget: CostBudget;
}

function test({ apply }: Loop): (item: Value, index: number) => boolean {
  return (item, index) => asBoolean(apply(item, index));
}

function applied({ items, apply }: Loop): Value[] {
  return items.map((item, index) => apply(item, index));
}

function created(items: readonly Value[], { budget }: Loop): List {
  budget.allocate(items.length);
  return new List(items);
}

function position(index: number): Value {
  return index < 0 ? null : BigInt(index);
}

function reduce({ items, apply, extra }: Loop): Value {
  if (extra !== undefined) return items.reduce((accumulated, item, index) => apply(item, index, accumulated), extra);
  if (items.length === 0) throw new ConditionError("reduce of empty array with no initial value");
  return items.reduce((accumulated, item, index) => apply(item, index, accumulated));
}

const RUN_LOOP: Record<LoopName, (loop: Loop) => Value> = {
  all: (loop) => loop.items.every(test(loop)),
  any: (loop) => loop.items.some(test(loop)),
  none: (loop) => !loop.items.some(test(loop)),
  one: (loop) => loop.items.filter(test(loop)).length === 1,
  count: (loop) => BigInt(loop.items.filter(test(loop)).length),
  filter: (loop) => created(loop.items.filter(test(loop)), loop),
  map: (loop) => created(applied(loop), loop),
  sum: (loop) => applied(loop).reduce((sum, item) => calculate("+", item, sum), 0n),
  find: (loop) => loop.items.find(test(loop)) ?? null,
  findLast: (loop) => loop.items.findLast(test(loop)) ?? null,
  findIndex: (loop) => position(loop.items.findIndex(test(loop))),
  findLastIndex: (loop) => position(loop.items.findLastIndex(test(loop))),
  sortBy: (loop) =>
    sortedBy(loop.items, applied(loop), loop.extra === undefined ? "asc" : asText(loop.extra), loop.budget),
  reduce,
};
