import { ConditionError } from "../errors.ts";
import { EXPR_LIMITS, type CostBudget } from "../limits.ts";
import { BOOL, INT, listOf, STRING, typeName } from "../types.ts";
import { asInteger, asList, asText, encodeUtf8, List, NIL_LIST, type Value } from "../values.ts";
import { integer, takes, text, type Builtin, type Parameter } from "./builtin.ts";

const STRINGS_TYPE = listOf(STRING);
const texts: Parameter = (type) => type.kind === "list" && (type.boxed || typeName(type) === "[]string");

function trim(subject: string, cutset: string | undefined): string {
  const cut = new Set(cutset);
  const isKept = (character: string): boolean =>
    cutset === undefined ? /\P{White_Space}/u.test(character) : !cut.has(character);
  const characters = Array.from(subject);
  return characters.slice(Math.max(0, characters.findIndex(isKept)), characters.findLastIndex(isKept) + 1).join("");
}

/** Go changes each character alone, and never into several: ß stays ß. */
function recase(change: (character: string) => string): Builtin {
  const changeOne = (character: string): string => {
    const changed = change(character);
    return changed.length === character.length ? changed : character;
  };
  return { check: takes([text], STRING), run: ([subject]) => asText(subject).replace(/[\0-\x7f]+|[^]/gu, changeOne) };
}

function trimEnd(without: (subject: string, affix: string) => string): Builtin {
  return {
    check: takes([text, text], STRING, { optional: 1 }),
    run: ([subject, affix = " "]) => without(asText(subject), asText(affix)),
  };
}

/** At most `limit` pieces, of which the last is the rest. A negative limit is none. */
function pieces(subject: string, separator: string, limit: number, budget: CostBudget): string[] {
  budget.spendOnSearch(subject, separator);
  const all = separator === "" ? Array.from(subject) : subject.split(separator);
  budget.spend(all.length);
  if (limit < 0 || limit >= all.length) return all;
  return [...all.slice(0, limit - 1), all.slice(limit - 1).join(separator)];
}

function splitting({ keepSeparator }: { keepSeparator: boolean }): Builtin {
  return {
    check: takes([text, text, integer], STRINGS_TYPE, { optional: 1 }),
    run: ([subject, separator, limit = -1n], { budget }) => {
      const [whole, cut, most] = [asText(subject), asText(separator), Number(asInteger(limit))];
      if (most === 0) return NIL_LIST;
      const parts = pieces(whole, cut, most, budget);
      const ended = parts.map((part, index) => (keepSeparator && index < parts.length - 1 ? part + cut : part));
      return new List(ended, STRINGS_TYPE);
    },
  };
}

function join(parts: readonly string[], glue: string, budget: CostBudget): string {
  budget.spend(parts.length);
  budget.spendOnText(parts.reduce((length, part) => length + part.length + glue.length, 0));
  return parts.join(glue);
}

function replace([subject, old, replacement, limit = -1n]: readonly Value[], budget: CostBudget): string {
  const [whole, sought, times] = [asText(subject), asText(old), Number(asInteger(limit))];
  // The empty string is found before and after every character.
  const parts = sought === "" ? ["", ...pieces(whole, "", -1, budget), ""] : pieces(whole, sought, -1, budget);
  const replaced = times < 0 ? parts.length : times + 1;
  return [join(parts.slice(0, replaced), asText(replacement), budget), ...parts.slice(replaced)].join(sought);
}

function repeat(subject: string, times: number, budget: CostBudget): string {
  if (times < 0) throw new ConditionError(`invalid argument for repeat (expected positive integer, got ${times})`);
  budget.allocate(times > EXPR_LIMITS.entries ? times : encodeUtf8(subject).length * times);
  return subject.repeat(times);
}

function byteOffset(find: (subject: string, sought: string) => number): Builtin {
  return {
    check: takes([text, text], INT),
    run: ([subject, sought], { budget }) => {
      budget.spendOnSearch(asText(subject), asText(sought));
      const index = find(asText(subject), asText(sought));
      return BigInt(index < 0 ? index : encodeUtf8(asText(subject).slice(0, index)).length);
    },
  };
}

export const STRINGS: Record<string, Builtin> = {
  trim: {
    check: takes([text, text], STRING, { optional: 1 }),
    run: ([subject, cutset]) => trim(asText(subject), cutset === undefined ? undefined : asText(cutset)),
  },
  trimPrefix: trimEnd((subject, prefix) => (subject.startsWith(prefix) ? subject.slice(prefix.length) : subject)),
  trimSuffix: trimEnd((subject, suffix) =>
    subject.endsWith(suffix) ? subject.slice(0, subject.length - suffix.length) : subject,
  ),
  upper: recase((character) => character.toUpperCase()),
  lower: recase((character) => (character === "İ" ? "i" : character.toLowerCase())),
  split: splitting({ keepSeparator: false }),
  splitAfter: splitting({ keepSeparator: true }),
  join: {
    check: takes([texts, text], STRING, { optional: 1 }),
    run: ([parts, glue = ""], { budget }) => {
      const { items, type } = asList(parts);
      if (!texts(type)) throw new ConditionError(`invalid argument for join (type ${typeName(type)})`);
      return join(items.map(asText), asText(glue), budget);
    },
  },
  replace: {
    check: takes([text, text, text, integer], STRING, { optional: 1 }),
    run: (args, { budget }) => replace(args, budget),
  },
  repeat: {
    check: takes([text, integer], STRING),
    run: ([subject, times], { budget }) => repeat(asText(subject), Number(asInteger(times)), budget),
  },
  indexOf: byteOffset((subject, sought) => subject.indexOf(sought)),
  lastIndexOf: byteOffset((subject, sought) => subject.lastIndexOf(sought)),
  hasPrefix: { check: takes([text, text], BOOL), run: ([subject, part]) => asText(subject).startsWith(asText(part)) },
  hasSuffix: { check: takes([text, text], BOOL), run: ([subject, part]) => asText(subject).endsWith(asText(part)) },
};
