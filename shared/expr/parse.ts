import { ConditionError, unsupported } from "./errors.ts";
import { checkDepth, EXPR_LIMITS } from "./limits.ts";
import { tokenize, type Token } from "./tokens.ts";
import { childrenOf, isLoopName, LOOPS, type BinaryOperator, type ExprNode, type Literal } from "./tree.ts";

const PRECEDENCES: readonly (readonly [number, readonly BinaryOperator[]])[] = [
  [1, ["||"]],
  [2, ["&&"]],
  [3, ["==", "!=", "<", "<=", ">", ">=", "in", "matches", "contains", "startsWith", "endsWith"]],
  [4, [".."]],
  [5, ["+", "-"]],
  [7, ["*", "/", "%"]],
  [9, ["**"]],
  [10, ["??"]],
];
const NOT_PRECEDENCE = 6;
const SIGN_PRECEDENCE = 8;
const BINARY = new Map<string, { operator: BinaryOperator; precedence: number }>(
  PRECEDENCES.flatMap(([precedence, operators]) => operators.map((operator) => [operator, { operator, precedence }])),
);
const SPELLINGS = new Map(Object.entries({ or: "||", and: "&&", "^": "**" }));
const NEGATABLE = new Set(["in", "matches", "contains", "startsWith", "endsWith"]);
const ORDERINGS = ["<", "<=", ">", ">="] as const;
const CONSTANTS = new Map<string, Literal>(Object.entries({ true: true, false: false, nil: null }));

/** How tightly a node's own operator binds. An operand that binds less tightly needs parentheses. */
export function precedenceOf(node: ExprNode): number {
  if (node.kind === "binary") return BINARY.get(node.operator)?.precedence ?? 0;
  if (node.kind === "unary") return node.operator === "!" ? NOT_PRECEDENCE : SIGN_PRECEDENCE;
  return node.kind === "conditional" || node.kind === "let" || node.kind === "sequence" ? 0 : Infinity;
}

/** Reads an expression. Names and types are left to `check`. The tree is within the limits, so it is safe to walk. */
export function parseExpression(text: string): ExprNode {
  const cursor = new Cursor(text);
  const tree = new Parser(cursor).sequence();
  if (cursor.peek().kind !== "end") throw cursor.unexpected();
  checkSize(tree);
  return tree;
}

/** A short text can still make a large tree: `a < b < c` and `b ?: c` both hold `b` twice. */
function checkSize(tree: ExprNode): void {
  let nodes = 0;
  const visit = (node: ExprNode, depth: number): void => {
    checkDepth(depth, "the expression");
    if (++nodes > EXPR_LIMITS.nodes)
      throw new ConditionError(`the expression has more than ${EXPR_LIMITS.nodes} parts`);
    for (const child of childrenOf(node)) visit(child, depth + 1);
  };
  visit(tree, 1);
}

class Parser {
  readonly #in: Cursor;
  #depth = 0;

  constructor(cursor: Cursor) {
    this.#in = cursor;
  }

  sequence(): ExprNode {
    let node = this.#expression();
    while (this.#in.accept(";") && this.#in.peek().kind !== "end") {
      node = { kind: "sequence", at: node.at, before: node, last: this.#expression() };
    }
    return node;
  }

  #expression(precedence = 0): ExprNode {
    checkDepth(++this.#depth, "the expression");
    const node = precedence > 0 ? this.#operations(precedence) : this.#whole();
    this.#depth -= 1;
    return node;
  }

  /** The forms that cannot be an operand without parentheses. */
  #whole(): ExprNode {
    const { at } = this.#in.peek();
    if (this.#in.accept("let")) {
      const name = this.#in.expectName().text;
      this.#in.expect("=");
      const value = this.#expression();
      this.#in.expect(";");
      return { kind: "let", at, name, value, body: this.sequence() };
    }
    if (this.#in.accept("if")) {
      const [test, then] = [this.#expression(), this.#block()];
      this.#in.expect("else");
      const otherwise = this.#in.sees("if") ? this.#expression() : this.#block();
      return { kind: "conditional", at, test, then, otherwise };
    }
    const test = this.#operations(0);
    if (!this.#in.accept("?")) return test;
    const then = this.#in.sees(":") ? test : this.#expression();
    this.#in.expect(":");
    return { kind: "conditional", at, test, then, otherwise: this.#expression() };
  }

  #block(): ExprNode {
    this.#in.expect("{");
    const node = this.sequence();
    this.#in.expect("}");
    return node;
  }

  #operations(lowest: number): ExprNode {
    let left = this.#operand();
    let afterCoalescing = false;
    for (;;) {
      if (lowest === 0 && this.#in.accept("|")) {
        left = this.#call(this.#in.expectName(), [left]);
        afterCoalescing = false;
        continue;
      }
      const negated = this.#in.sees("not") && NEGATABLE.has(this.#in.peek(1).text);
      const { text, at } = this.#in.peek(negated ? 1 : 0);
      const found = BINARY.get(SPELLINGS.get(text) ?? text);
      if (found === undefined || found.precedence < lowest) return left;
      const { operator, precedence } = found;
      if (afterCoalescing && operator !== "??") {
        const rule = "cannot be mixed. Wrap either by parentheses.";
        throw new ConditionError(`Operator (${text}) and coalesce expressions (??) ${rule}`, at);
      }
      afterCoalescing = operator === "??";
      if (negated) this.#in.next();
      this.#in.next();
      const right = this.#expression(operator === "**" ? precedence : precedence + 1);
      left = { kind: "binary", at, operator, left, right };
      if (negated) left = { kind: "unary", at, operator: "!", operand: left };
      if (ORDERINGS.some((ordering) => ordering === operator)) left = this.#chained(left, right, precedence);
    }
  }

  /** The rest of `a < b < c`, given `a < b` and `b`. */
  #chained(chain: ExprNode, left: ExprNode, precedence: number): ExprNode {
    for (;;) {
      const operator = ORDERINGS.find((ordering) => this.#in.sees(ordering));
      if (operator === undefined) return chain;
      const { at } = this.#in.next();
      const right = this.#expression(precedence + 1);
      chain = { kind: "binary", at, operator: "&&", left: chain, right: { kind: "binary", at, operator, left, right } };
      left = right;
    }
  }

  #operand(): ExprNode {
    const token = this.#in.peek();
    const { text, at } = token;
    if (this.#in.accept("!") || this.#in.accept("not")) {
      return { kind: "unary", at, operator: "!", operand: this.#expression(NOT_PRECEDENCE) };
    }
    if (text === "-" || text === "+") {
      this.#in.next();
      return { kind: "unary", at, operator: text, operand: this.#expression(SIGN_PRECEDENCE) };
    }
    const constant = token.kind === "literal" ? token.value : CONSTANTS.get(text);
    if (constant === undefined) return this.#accesses(this.#primary());
    this.#in.next();
    const literal: ExprNode = { kind: "literal", at, value: constant };
    return typeof constant === "string" ? this.#accesses(literal) : literal;
  }

  #primary(): ExprNode {
    const { kind, text, at } = this.#in.peek();
    if (kind === "name") {
      const name = this.#in.next();
      return this.#in.sees("(") ? this.#call(name, []) : { kind: "name", at, name: text };
    }
    if (kind === "pointer") return { kind: "pointer", at, name: this.#in.next().text.slice(1) };
    // `.rate` is short for `#.rate`, so the dot stays to be read as an access.
    if (text === ".") return { kind: "pointer", at, name: "" };
    if (text === "::") throw unsupported("the :: prefix", at);
    if (this.#in.accept("[")) {
      return { kind: "list", at, items: this.#in.commaSeparated("]", () => this.#expression()) };
    }
    if (this.#in.accept("{")) return { kind: "map", at, entries: this.#in.commaSeparated("}", () => this.#entry()) };
    if (!this.#in.accept("(")) throw this.#in.unexpected();
    const node = this.sequence();
    this.#in.expect(")");
    return node;
  }

  #entry(): [ExprNode, ExprNode] {
    const token = this.#in.peek();
    let key: ExprNode;
    if (token.kind === "name" || token.kind === "literal") {
      const value = token.kind === "literal" && typeof token.value === "string" ? token.value : token.text;
      key = { kind: "literal", at: this.#in.next().at, value };
    } else if (token.text === "(") key = this.#expression();
    else throw this.#in.unexpected("a map key");
    this.#in.expect(":");
    return [key, this.#expression()];
  }

  #call({ text: name, at }: Token, piped: readonly ExprNode[]): ExprNode {
    if (name === "groupBy") throw unsupported("the function groupBy", at);
    this.#in.expect("(");
    const written = this.#in.commaSeparated(")", (index) => {
      const isPredicate = isLoopName(name) && piped.length + index === 1;
      return isPredicate && this.#in.sees("{") ? this.#block() : this.#expression();
    });
    const args = [...piped, ...written];
    if (!isLoopName(name)) return { kind: "call", at, name, args };
    const [list, predicate, extra] = args;
    const [fewest, most] = LOOPS[name];
    if (!list || args.length < fewest) throw new ConditionError(`not enough arguments to call ${name}`, at);
    if (args.length > most) throw new ConditionError(`too many arguments to call ${name}`, at);
    // expr allows a last comma only where no further argument could follow.
    if (args.length < most && this.#in.peek(-2).text === ",") throw new ConditionError("unexpected token )", at);
    return { kind: "loop", at, name, list, predicate, extra };
  }

  #accesses(base: ExprNode): ExprNode {
    for (;;) {
      const optional = this.#in.accept("?.");
      if (this.#in.sees("[")) base = this.#bracketed(base, optional);
      else if (optional || this.#in.accept(".")) base = this.#dotted(base, optional);
      else return base;
    }
  }

  #dotted(base: ExprNode, optional: boolean): ExprNode {
    // A keyword may be a field's name.
    const { text: name, at } = /^[a-z]/.test(this.#in.peek().text) ? this.#in.next() : this.#in.expectName();
    const access = { at, base, optional, dotted: true };
    if (!this.#in.accept("(")) return { kind: "member", ...access, key: { kind: "literal", at, value: name } };
    return { kind: "method", ...access, name, args: this.#in.commaSeparated(")", () => this.#expression()) };
  }

  #bracketed(base: ExprNode, optional: boolean): ExprNode {
    const { at } = this.#in.next();
    const from = this.#in.sees(":") ? undefined : this.#expression();
    if (from && this.#in.accept("]")) return { kind: "member", at, base, key: from, optional, dotted: false };
    if (!this.#in.accept(":")) throw this.#in.unexpected("]");
    const to = this.#in.sees("]") ? undefined : this.#expression();
    this.#in.expect("]");
    return { kind: "slice", at, base, from, to };
  }
}

/** Symbols that people bring from other languages. */
const MEANT = new Map([
  ["=", "=="],
  ["&", "&&"],
]);

/** A place in an expression's tokens. */
class Cursor {
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  #index = 0;

  constructor(text: string) {
    this.#tokens = tokenize(text);
    this.#end = { kind: "end", text: "", at: text.length };
  }

  peek(ahead = 0): Token {
    return this.#tokens[this.#index + ahead] ?? this.#end;
  }

  next(): Token {
    const token = this.peek();
    this.#index += 1;
    return token;
  }

  sees(symbol: string): boolean {
    return this.peek().text === symbol;
  }

  accept(symbol: string): boolean {
    const seen = this.sees(symbol);
    if (seen) this.next();
    return seen;
  }

  expect(symbol: string): void {
    if (!this.accept(symbol)) throw this.unexpected(symbol);
  }

  expectName(): Token {
    if (this.peek().kind !== "name") throw this.unexpected("a name");
    return this.next();
  }

  /** Reads up to and including `close`. A last comma is allowed. */
  commaSeparated<Item>(close: string, item: (index: number) => Item): Item[] {
    const items: Item[] = [];
    while (!this.accept(close)) {
      items.push(item(items.length));
      if (!this.accept(",") && !this.sees(close)) throw this.unexpected(close);
    }
    return items;
  }

  unexpected(wanted?: string): ConditionError {
    const { kind, text, at } = this.peek();
    const found = kind === "end" ? "unexpected end of expression" : `unexpected token ${text}`;
    const before = this.peek(-1);
    const meant = text === "=" && /^[=!]=$/.test(before.text) ? before.text : MEANT.get(text);
    if (meant !== undefined) return new ConditionError(`${found} (did you mean ${meant}?)`, at);
    return new ConditionError(wanted === undefined ? found : `${found} (expected ${wanted})`, at);
  }
}
