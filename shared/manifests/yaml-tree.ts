import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  visit,
  type Alias,
  type Document,
  type Node,
  type Scalar,
  type YAMLMap,
} from "yaml";
import type { Path } from "../base/errors.ts";
import { noteSpellings } from "../base/spellings.ts";
import { MAX_YAML_DEPTH } from "../base/yaml-size.ts";

/** Values that aliases may add to one file. A few lines of nested aliases can otherwise stand for billions. */
export const MAX_ALIASED_VALUES = 100_000;
/** And the text that they may add, since one value can be long. */
export const MAX_ALIASED_CHARS = 4 * 2 ** 20;

/** A fault at an offset in the file's text. */
export type Fail = (offset: number, message: string) => never;

interface Reading {
  readonly budget: { aliased: number; aliasedChars: number };
  readonly fail: Fail;
  /** Told of a fault that Helm and kubectl would read past, and that matters only in an object that is used. */
  readonly doubt: (offset: number, message: string) => void;
  /** Which value counts where a key is repeated. */
  readonly keep: "first" | "last";
}

interface Tree {
  readonly value: unknown;
  /** The offset of what `path` leads to, or else of the nearest thing around it. */
  offsetOf(path: Path): number;
}

interface Entry {
  readonly key: Node;
  readonly value: unknown;
}

/** One YAML document as plain data, with aliases and merge keys resolved, and the way back to its text. */
export function treeOf(document: Document.Parsed, reading: Reading): Tree {
  const { budget, doubt, keep } = reading;
  const fail: Fail = reading.fail;
  const targets = aliasTargets(document, reading);
  const resolved = (node: unknown): unknown => (isAlias(node) ? targets.get(node) : node);

  function spend(node: unknown, depth: number, aliased: boolean): void {
    if (depth > MAX_YAML_DEPTH)
      fail(startOf(node), `nested more than ${MAX_YAML_DEPTH} levels deep, or an alias refers to itself`);
    if (aliased && --budget.aliased < 0)
      fail(startOf(node), `aliases expand to more than ${MAX_ALIASED_VALUES} values`);
  }

  function spendOnText(node: unknown, text: unknown): void {
    if (typeof text === "string" && (budget.aliasedChars -= text.length) < 0)
      fail(startOf(node), `aliases expand to more than ${MAX_ALIASED_CHARS / 2 ** 20} MiB of text`);
  }

  /** A mapping's own keys win over merged ones, and an earlier merge over a later one. */
  function entriesOf(map: YAMLMap, depth: number, charge: boolean): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    const merges: unknown[] = [];
    for (const pair of map.items) {
      const key = resolved(pair.key);
      if (!isScalar(key))
        fail(startOf(key ?? map), "a key must be text. Does a value that starts with {{ lack its quotes?");
      const name = key.source ?? String(key.value);
      if (charge && isAlias(pair.key)) spendOnText(pair.key, name);
      const value = resolved(pair.value);
      if (name === "<<" && key.type === "PLAIN") merges.push(...(isSeq(value) ? value.items.map(resolved) : [value]));
      else {
        // With two kinds, nobody can say whether the object is used.
        const report = name === "kind" ? fail : doubt;
        if (entries.has(name)) report(startOf(key), `"${name}" is given twice. Is a "---" or a "-" missing above it?`);
        if (!entries.has(name) || keep === "last") entries.set(name, { key, value: pair.value });
      }
    }
    for (const merged of merges) {
      if (!isMap(merged)) fail(startOf(map), "<< must name a mapping, or a list of them");
      if (charge) spend(merged, depth, true);
      for (const [name, entry] of entriesOf(merged, depth + 1, charge)) {
        if (charge) spend(merged, depth, true);
        if (charge) spendOnText(map, name);
        if (!entries.has(name)) entries.set(name, entry);
      }
    }
    return entries;
  }

  function valueOf(given: unknown, path: Path, withinAlias: boolean): unknown {
    const aliased = withinAlias || isAlias(given);
    spend(given, path.length, aliased);
    const node = resolved(given);
    if (aliased && isScalar(node)) spendOnText(given, node.source);
    if (isScalar(node)) return scalarValue(node);
    if (isSeq(node)) {
      const list = node.items.map((item, index) => valueOf(item, [...path, index], aliased));
      return spelled(list, [...node.items.entries()]);
    }
    if (!isMap(node)) return null;
    const own = new Set(node.items.map(({ value }) => value));
    const entries = [...entriesOf(node, 0, true)];
    if (aliased) for (const [name] of entries) spendOnText(given, name);
    const mapping = Object.fromEntries(
      entries.map(([name, { value }]) => [name, valueOf(value, [...path, name], aliased || !own.has(value))]),
    );
    return spelled(
      mapping,
      entries.map(([name, { value }]) => [name, value]),
    );
  }

  function spelled(container: object, members: readonly (readonly [string | number, unknown])[]): object {
    const written = new Map<string | number, string>();
    for (const [key, member] of members) {
      const node = resolved(member);
      if (isScalar(node) && isUntyped(node) && typeof scalarValue(node) !== "string") written.set(key, node.source);
    }
    noteSpellings(container, written);
    return container;
  }

  function offsetOf(path: Path): number {
    let node: unknown = document.contents;
    let offset = startOf(node);
    for (const part of path) {
      node = resolved(node);
      const entry = isMap(node) ? entriesOf(node, 0, false).get(String(part)) : undefined;
      node = isSeq(node) && typeof part === "number" ? node.items[part] : entry?.value;
      if (node === undefined) break;
      offset = startOf(entry?.key ?? node);
    }
    return offset;
  }

  return { value: valueOf(document.contents, [], false), offsetOf };
}

/** In one pass. The library's own lookup walks the whole document for each alias. */
function aliasTargets(document: Document.Parsed, { fail, doubt }: Reading): Map<Alias, Node> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node>();
  visit(document, {
    Node(_, node, ancestors) {
      if (ancestors.length > 2 * MAX_YAML_DEPTH) fail(startOf(node), `nested more than ${MAX_YAML_DEPTH} levels deep`);
      // An unquoted `!isNaN(x) && ...` reads as a tag and a shorter condition, which would then judge something else.
      if (node.tag?.startsWith("!")) doubt(startOf(node), 'a value that starts with "!" must be in quotes');
      if (isAlias(node)) {
        const unknown = `no anchor &${node.source} comes before this alias. If it is text, put it in quotes.`;
        targets.set(node, anchors.get(node.source) ?? fail(startOf(node), unknown));
      } else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

function startOf(node: unknown): number {
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}

/** A scalar as its author meant it. Where YAML 1.1 and 1.2 differ, that is how Kubernetes reads it. */
function scalarValue(scalar: Scalar): unknown {
  if (!isUntyped(scalar)) return scalar.value;
  const { value, source } = scalar;
  if (/^(?:[Yy]es|YES|[Oo]n|ON)$/.test(source)) return true;
  if (/^(?:[Nn]o|NO|[Oo]ff|OFF)$/.test(source)) return false;
  return /^0[0-7]+$/.test(source) ? parseInt(source, 8) : value;
}

/** Whether a scalar has a value, and neither quotes nor a tag to say of which type. */
function isUntyped(scalar: Scalar): scalar is Scalar & { source: string } {
  return scalar.type === "PLAIN" && scalar.tag === undefined && scalar.source !== undefined && scalar.value !== null;
}
