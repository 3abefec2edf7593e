import { timestamp, type Instant } from "../../shared/base/time.ts";
import { plainLines } from "../terminal/text.ts";
import { writeReport } from "./write.ts";

export interface TestSuite {
  readonly name: string;
  readonly startedAt?: Instant;
  /** In milliseconds. By default, that of its cases together. */
  readonly duration?: number;
  readonly properties?: Readonly<Record<string, string>>;
  readonly cases: readonly TestCase[];
}

export interface TestCase {
  readonly name: string;
  /** What CI systems group by. By default the suite's name. */
  readonly className?: string;
  /** In milliseconds. */
  readonly duration?: number;
  /** CI systems show `skipped` as harmless, so whatever kept a run from passing must be a `failure` or an `error`. */
  readonly result: "passed" | "failure" | "error" | "skipped";
  readonly message?: string;
  /** Such as a log. */
  readonly output?: string;
}

type Attributes = Readonly<Record<string, string | number | undefined>>;

/** The JUnit XML that Jenkins, GitLab and GitHub's reporters read. Any text may be given, and stays text. */
export function junitXml(suites: readonly TestSuite[]): string {
  const all = suites.flatMap(({ cases }) => cases);
  const { skipped: _notInTheSchema, ...totals } = tally(all);
  const lines = element("testsuites", totals, suites.flatMap(suiteLines));
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...lines, ""].join("\n");
}

export function writeJunit(file: string, suites: readonly TestSuite[]): void {
  writeReport("the JUnit report", file, junitXml(suites));
}

/** Call this before a run. It finds a bad path early, and overwrites any report of an earlier run. */
export function reserveJunit(file: string, name: string): void {
  writeJunit(file, [{ name, cases: [{ name, result: "error", message: "podless ended before it had a verdict" }] }]);
}

function suiteLines({ name, startedAt, duration, properties = {}, cases }: TestSuite): string[] {
  const listed = Object.entries(properties).flatMap(([key, value]) => element("property", { name: key, value }));
  const attributes = {
    name,
    ...tally(cases),
    time: seconds(duration ?? cases.reduce((sum, each) => sum + (each.duration ?? 0), 0)),
    // The schema's time has no zone and no fraction.
    timestamp: startedAt === undefined ? undefined : timestamp(startedAt).slice(0, 19),
  };
  return element("testsuite", attributes, [
    ...(listed.length > 0 ? element("properties", {}, listed) : []),
    ...cases.flatMap((each) => caseLines(each, name)),
  ]);
}

function caseLines({ name, className, duration = 0, result, message, output }: TestCase, suite: string): string[] {
  return element("testcase", { name, classname: className ?? suite, time: seconds(duration) }, [
    // Some readers show only the attribute, and some only the text.
    ...(result === "passed" ? [] : [`<${result}${attributeText({ message })}>${escaped(message ?? "")}</${result}>`]),
    ...(output ? [`<system-out>${escaped(output)}</system-out>`] : []),
  ]);
}

function tally(cases: readonly TestCase[]): Attributes {
  const count = (result: TestCase["result"]): number => cases.filter((each) => each.result === result).length;
  return { tests: cases.length, failures: count("failure"), errors: count("error"), skipped: count("skipped") };
}

function element(name: string, attributes: Attributes, children: readonly string[] = []): string[] {
  const opening = `<${name}${attributeText(attributes)}`;
  return children.length === 0
    ? [`${opening}/>`]
    : [`${opening}>`, ...children.map((line) => `  ${line}`), `</${name}>`];
}

function attributeText(attributes: Attributes): string {
  return Object.entries(attributes)
    .map(([key, value]) => (value === undefined ? "" : ` ${key}="${escaped(String(value), /[&<>"\t\n]/g)}"`))
    .join("");
}

/** XML 1.0 has no way at all to write most control characters, half a surrogate pair, U+FFFE or U+FFFF. */
function escaped(text: string, special = /[&<>]/g): string {
  return plainLines(text)
    .replace(/[\p{Surrogate}\ufffe\uffff]/gu, "\ufffd")
    .replace(special, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function seconds(milliseconds: number): string {
  return (Math.max(milliseconds, 0) / 1000).toFixed(3);
}
