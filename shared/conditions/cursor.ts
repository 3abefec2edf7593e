import { ConditionError } from "./condition-error.ts";
import { tokenize, type Token } from "./tokens.ts";

/** Symbols that people bring from other languages. */
const MEANT = new Map([
  ["=", "=="],
  ["&", "&&"],
]);

/** A place in an expression's tokens. */
export class Cursor {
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
