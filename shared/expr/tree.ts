export type Literal = null | boolean | bigint | number | string;

/** `and`, `or` and `^` are parsed to `&&`, `||` and `**`. */
export type BinaryOperator =
  | ("||" | "&&" | "??")
  | ("==" | "!=" | "<" | "<=" | ">" | ">=")
  | ("in" | "matches" | "contains" | "startsWith" | "endsWith")
  | (".." | "+" | "-" | "*" | "/" | "%" | "**");

/** The functions that take a predicate, with the fewest and the most arguments of each. */
export const LOOPS = {
  all: [2, 2],
  any: [2, 2],
  none: [2, 2],
  one: [2, 2],
  filter: [2, 2],
  map: [2, 2],
  count: [1, 2],
  sum: [1, 2],
  find: [2, 2],
  findIndex: [2, 2],
  findLast: [2, 2],
  findLastIndex: [2, 2],
  sortBy: [2, 3],
  reduce: [2, 3],
} as const;
export type LoopName = keyof typeof LOOPS;

export function isLoopName(name: string): name is LoopName {
  return Object.hasOwn(LOOPS, name);
}

/** `optional` is `?.`. When that meets nil it also skips the `dotted` accesses after it, but not those in brackets. */
interface AccessNode {
  readonly base: ExprNode;
  readonly optional: boolean;
  readonly dotted: boolean;
}

/** `at` is an offset in the text. An integer is a bigint. `a < b < c` is parsed to `a < b && b < c`. */
export type ExprNode = { readonly at: number } & Readonly<
  | { kind: "literal"; value: Literal }
  | { kind: "name"; name: string }
  /** `#`, whose name is empty, `#index` or `#acc`. */
  | { kind: "pointer"; name: string }
  | { kind: "list"; items: readonly ExprNode[] }
  | { kind: "map"; entries: readonly (readonly [key: ExprNode, value: ExprNode])[] }
  | { kind: "unary"; operator: "!" | "-" | "+"; operand: ExprNode }
  | { kind: "binary"; operator: BinaryOperator; left: ExprNode; right: ExprNode }
  | { kind: "conditional"; test: ExprNode; then: ExprNode; otherwise: ExprNode }
  | ({ kind: "member"; key: ExprNode } & AccessNode)
  | ({ kind: "method"; name: string; args: readonly ExprNode[] } & AccessNode)
  | { kind: "slice"; base: ExprNode; from: ExprNode | undefined; to: ExprNode | undefined }
  | { kind: "call"; name: string; args: readonly ExprNode[] }
  /** `extra` is sortBy's order, or reduce's first value. */
  | { kind: "loop"; name: LoopName; list: ExprNode; predicate: ExprNode | undefined; extra: ExprNode | undefined }
  | { kind: "let"; name: string; value: ExprNode; body: ExprNode }
  | { kind: "sequence"; before: ExprNode; last: ExprNode }
>;

export type NodeOf<Kind extends ExprNode["kind"]> = Extract<ExprNode, { kind: Kind }>;

export function childrenOf(node: ExprNode): readonly ExprNode[] {
  switch (node.kind) {
    case "literal":
    case "name":
    case "pointer":
      return [];
    case "list":
      return node.items;
    case "map":
      return node.entries.flat();
    case "unary":
      return [node.operand];
    case "binary":
      return [node.left, node.right];
    case "conditional":
      return [node.test, node.then, node.otherwise];
    case "member":
      return [node.base, node.key];
    case "method":
      return [node.base, ...node.args];
    case "slice":
      return [node.base, node.from, node.to].filter((child) => child !== undefined);
    case "call":
      return node.args;
    case "loop":
      return [node.list, node.predicate, node.extra].filter((child) => child !== undefined);
    case "let":
      return [node.value, node.body];
    case "sequence":
      return [node.before, node.last];
  }
}
