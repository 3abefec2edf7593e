import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { suiteOf } from "../../../cli/commands/test.ts";
import { junitXml, reserveJunit } from "../../../cli/reports/junit.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";

it("writes suites and cases with their counts and times", () => {
  const cases = [
    { name: "a", result: "passed", duration: 1500 },
    { name: "b", result: "failure", message: 'x < "1"\ny', output: "]]> & \u001b[31mred\u0000", duration: 250 },
    { name: "c", className: "other", result: "skipped" },
  ] as const;
  expect(junitXml([{ name: "shop", startedAt: 0, properties: { run: "1" }, cases }]))
    .toBe(`<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="1" errors="0">
  <testsuite name="shop" tests="3" failures="1" errors="0" skipped="1" time="1.750" timestamp="1970-01-01T00:00:00">
    <properties>
      <property name="run" value="1"/>
    </properties>
    <testcase name="a" classname="shop" time="1.500"/>
    <testcase name="b" classname="shop" time="0.250">
      <failure message="x &lt; &quot;1&quot;&#10;y">x &lt; "1"
y</failure>
      <system-out>]]&gt; &amp; red\ufffd</system-out>
    </testcase>
    <testcase name="c" classname="other" time="0.000">
      <skipped></skipped>
    </testcase>
  </testsuite>
</testsuites>
`);
});

it("keeps any text as text, in characters that XML has", () => {
  const write = (text: string) =>
    junitXml([
      {
        name: text,
        properties: { [text]: text },
        cases: [{ name: text, result: "error", message: text, output: text }],
      },
    ]);
  const markup = (xml: string) => xml.replace(/="[^"<]*"/g, "").replace(/>[^<>]*/g, ">");
  const unit = fc.oneof(
    fc.constantFrom(..."<>&\"'\r\u001b\ud800\uffff".split(""), "</error>"),
    fc.nat(0xffff).map((code) => String.fromCharCode(code)),
  );
  const safe = fc.property(fc.string({ unit, minLength: 1 }), (text) => {
    const xml = write(text);
    expect(markup(xml)).toBe(markup(write("plain")));
    expect(xml).toMatch(/^[\t\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
    expect(xml).not.toMatch(/&(?!(amp|lt|gt|quot|#9|#10);)/);
  });
  fc.assert(safe, { seed: 1, numRuns: 300 });
});

it("reserves a report as an error, in a new folder, and refuses a path that it cannot write", () => {
  const file = join(scratchFolder(), "reports/junit.xml");
  reserveJunit(file, "helm test");
  expect(readFileSync(file, "utf8")).toContain('errors="1"');
  expect(() => reserveJunit(join(scratchFile("a-file", ""), "junit.xml"), "x")).toThrow(
    "cannot write the JUnit report",
  );
});

it.each([
  ["Successful", [], ["skipped"]],
  ["Failed", ["Succeeded", "Failed", undefined], ["passed", "failure", "skipped"]],
  ["Inconclusive", ["Succeeded", "Unknown"], ["passed", "skipped", "error"]],
  ["Error", ["Succeeded"], ["passed", "error"]],
])("reports a Helm test that is %s with the hooks %j as %j", (phase, phases, results) => {
  const status = { phase, hooks: phases.map((each) => ({ kind: "Pod", name: "a", phase: each })) };
  const { cases } = suiteOf({ id: "prod/shop/HelmTest/demo/1", spec: { release: "demo" }, status } as any);
  expect(cases.map(({ result }) => result)).toEqual(results);
});
