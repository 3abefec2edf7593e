import { functionNamed, isFunctionName, methodNamed, unknownName } from "./builtins/builtins.ts";
import { binaryType, branchType, unaryType } from "./check-operators.ts";
import { ConditionError, withOffset } from "./errors.ts";
import { CostBudget } from "./limits.ts";
import { Patterns } from "./patterns.ts";
import { constantOf } from "./shortcuts.ts";
import { childrenOf, type ExprNode, type NodeOf } from "./tree.ts";
import * as types from "./types.ts";
import { ANY, BOOL, boxedListOf, elementOf, INT, isInteger, isOpen, typeName, UNKNOWN, type Type } from "./types.ts";
import { typeOf } from "./values.ts";

export type Types = ReadonlyMap<ExprNode, Type>;

/** Variables by name, and `#`, `#index` and `#acc` as they are written. */
type Scope = ReadonlyMap<string, Type>;

/**
 * Refuses what expr would refuse before running, in every branch, and gives the type of each node.
 * Without `result` it checks a time expression, which has neither that nor Argo's functions on it.
 */
export function check(tree: ExprNode, result?: Type): Types {
  const checker = new Checker(result !== undefined);
  checker.visit(tree, new Map(result ? [["result", result]] : []));
  refuseMisplacedSearch(tree);
  return checker.types;
}

class Checker {
  readonly types = new Map<ExprNode, Type>();
  readonly #patterns = new Patterns(new CostBudget());
  readonly #hasResult: boolean;

  constructor(hasResult: boolean) {
    this.#hasResult = hasResult;
  }

  visit(node: ExprNode, scope: Scope): Type {
    try {
      const type = this.#infer(node, scope);
      this.types.set(node, type);
      return type;
    } catch (error) {
      throw withOffset(error, node.at);
    }
  }

  #infer(node: ExprNode, scope: Scope): Type {
    const visit = (child: ExprNode): Type => this.visit(child, scope);
    switch (node.kind) {
      case "literal":
        return typeOf(node.value);
      case "name":
      case "pointer":
        return lookUp(node, scope);
      case "list":
        return listType(node.items.map(visit).map(storable));
      case "map":
        node.entries.flat().map(visit).forEach(storable);
        return types.MAP;
      case "unary":
        return unaryType(node.operator, visit(node.operand));
      case "binary": {
        const type = binaryType(node.operator, visit(node.left), visit(node.right));
        const { operator, right } = node;
        if (operator === "matches") this.#checkPattern(right);
        // expr works out constants as it compiles, so `1 % 0` is an error wherever it stands.
        if (operator === "%") constantOf(node);
        return type;
      }
      case "conditional":
        requireBoolean(visit(node.test), (found) => `non-bool expression (type ${found}) used as condition`);
        return branchType(visit(node.then), visit(node.otherwise));
      case "member":
        return memberType(visit(node.base), visit(node.key), node.key);
      case "method": {
        const base = visit(node.base);
        const type = methodNamed(node.name).check([base, ...node.args.map(visit)], node.name);
        return isOpen(base) ? UNKNOWN : type;
      }
      case "slice":
        return sliceType(visit(node.base), [node.from, node.to].filter((bound) => bound !== undefined).map(visit));
      case "call":
        return functionNamed(node.name, this.#hasResult).check(node.args.map(visit), node.name);
      case "loop":
        return this.#loop(node, scope);
      case "let":
        if (scope.has(node.name) || isFunctionName(node.name, this.#hasResult)) {
          throw new ConditionError(`cannot redeclare ${node.name}`);
        }
        return this.visit(node.body, new Map([...scope, [node.name, visit(node.value)]]));
      case "sequence":
        visit(node.before);
        return visit(node.last);
    }
  }

  #checkPattern(pattern: ExprNode): void {
    const source = constantOf(pattern);
    if (typeof source === "string") this.#patterns.compile(source);
  }

  #loop({ name, list, predicate, extra }: NodeOf<"loop">, scope: Scope): Type {
    const collection = this.visit(list, scope);
    if (collection.kind !== "list" && !isOpen(collection)) {
      throw new ConditionError(`builtin ${name} takes only array (got ${typeName(collection)})`);
    }
    const element = elementOf(collection);
    const variables = new Map([...scope].filter(([key]) => !key.startsWith("#")));
    // An outer predicate's `#` is refused here, because expr would give this list's first item for it.
    const last = extra && this.visit(extra, variables);
    if (predicate === undefined) return name === "count" ? INT : element;

    const inner = new Map(variables).set("#", element);
    if (name === "map" || name === "reduce") inner.set("#index", INT);
    if (name === "reduce") inner.set("#acc", UNKNOWN);
    const outcome = this.visit(predicate, inner);
    if (outcome.kind === "nil") throw new ConditionError(`the predicate of ${name} is always nil`);

    if (name === "map") return boxedListOf(storable(outcome));
    if (name === "reduce") return outcome;
    if (name === "sum") return types.erased(outcome);
    if (name === "sortBy") {
      if (last === undefined || last.kind === "string" || isOpen(last)) return collection;
      throw new ConditionError(`sortBy order argument must be a string (got ${typeName(last)})`);
    }
    requireBoolean(outcome, (found) => `predicate should return boolean (got ${found})`);
    if (name === "filter") return isOpen(collection) ? types.LIST : boxedListOf(element);
    if (name === "find" || name === "findLast") return element;
    return name === "count" || name === "findIndex" || name === "findLastIndex" ? INT : BOOL;
  }
}

function lookUp({ kind, name }: NodeOf<"name" | "pointer">, scope: Scope): Type {
  const type = scope.get(kind === "pointer" ? `#${name}` : name);
  if (type) return type;
  if (kind === "name") throw unknownName(name, [...scope.keys(), "true", "false", "nil"]);
  throw new ConditionError(scope.has("#") ? `unknown pointer #${name}` : "# and .field belong inside a predicate");
}

function requireBoolean(type: Type, complaint: (found: string) => string): void {
  if (type.kind !== "bool" && !isOpen(type)) throw new ConditionError(complaint(typeName(type)));
}

/** Inside a list or a map, expr no longer follows a pointer: `"a" in map(result, .Id)` is never true. */
function storable(type: Type): Type {
  if (type === types.STRING_POINTER) throw new ConditionError("a *string in a list or a map needs string() around it");
  return type;
}

/** expr goes by the last item, if all are of one of Go's kinds. */
function listType(items: readonly Type[]): Type {
  const goKind = ({ kind }: Type): string => (kind === "nil" ? "unknown" : kind === "time.Duration" ? "int64" : kind);
  return new Set(items.map(goKind)).size > 1 ? types.LIST : boxedListOf(items.at(-1) ?? UNKNOWN);
}

function memberType(base: Type, key: Type, keyNode: ExprNode): Type {
  if (isOpen(base)) return UNKNOWN;
  if (base.kind === "map") {
    if (key.kind === "string" || isOpen(key)) return ANY;
    throw new ConditionError(`cannot use ${typeName(key)} to get an element from ${typeName(base)}`);
  }
  if (base.kind === "list") {
    if (isInteger(key) || isOpen(key)) return base.element;
    throw new ConditionError(`array elements can only be selected using an integer (got ${typeName(key)})`);
  }
  if (keyNode.kind !== "literal" || typeof keyNode.value !== "string") {
    throw new ConditionError(`type ${typeName(base)}[${typeName(key)}] is undefined`);
  }
  const field = base.kind === "named" ? base.fields.get(keyNode.value) : undefined;
  if (field) return field;
  throw new ConditionError(`type ${typeName(base)} has no field ${keyNode.value}`);
}

function sliceType(base: Type, bounds: readonly Type[]): Type {
  if (isOpen(base)) return UNKNOWN;
  if (base.kind !== "list" && base !== types.STRING) throw new ConditionError(`cannot slice ${typeName(base)}`);
  const wrong = bounds.find((bound) => !isInteger(bound) && !isOpen(bound));
  if (wrong) throw new ConditionError(`non-integer slice index ${typeName(wrong)}`);
  return base;
}

/**
 * In expr 1.17.8 a search from the end of a list leaves stray booleans on the stack, which then stand in for any
 * operand that was waiting there: `3 == findLast([3], true)` is false. We neither repeat that nor silently differ.
 */
function refuseMisplacedSearch(node: ExprNode, operandWaits = false): void {
  if (operandWaits && searchesBackward(node)) {
    const advice = "Put it first, or name it with let";
    throw new ConditionError(`Argo miscalculates a search from the end of a list in this place. ${advice}`, node.at);
  }
  childrenOf(node).forEach((child, index) => refuseMisplacedSearch(child, operandWaits || keepsOperand(node, index)));
}

/** expr runs `last(filter(…))` and `filter(…)[-1]` as `findLast`. */
function searchesBackward(node: ExprNode): boolean {
  if (node.kind === "call") return node.name === "last" && node.args.some(isFilter);
  if (node.kind === "member") return isFilter(node.base) && !node.optional && constantOf(node.key) === -1n;
  return node.kind === "loop" && (node.name === "findLast" || node.name === "findLastIndex");
}

function isFilter(node: ExprNode): boolean {
  return node.kind === "loop" && (node.name === "filter" || (node.name === "map" && isFilter(node.list)));
}

/** Whether an earlier value is still needed while this child is evaluated. */
function keepsOperand(node: ExprNode, childIndex: number): boolean {
  switch (node.kind) {
    case "conditional":
    case "let":
    case "sequence":
      return false;
    case "binary":
      return childIndex > 0 && !["&&", "||", "??"].includes(node.operator);
    case "loop":
      return childIndex > 0 && (node.name === "filter" || node.name === "map");
    case "method":
      return node.args.length > 0;
    default:
      return childIndex > 0;
  }
}
