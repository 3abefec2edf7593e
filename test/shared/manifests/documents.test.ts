import { describe, expect, it } from "vitest";
import * as z from "zod";
import { parse } from "../../../shared/base/validation.ts";
import { parseRunSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { MAX_FILE_BYTES, parseDocuments, readFileDocuments } from "../../../shared/manifests/documents.ts";
import { located } from "../../../shared/manifests/located.ts";

const documents = (content: string | Uint8Array) => parseDocuments(Buffer.from(content), "f.yaml");
const values = (content: string | Uint8Array) => documents(content).map(({ value }) => value);

const CLEAN = "kind: Thing\nspec:\n  note: café\n  query: |\n    a\n    b\n";
const THING = { kind: "Thing", spec: { note: "café", query: "a\nb\n" } };

describe("a file as people save it", () => {
  it.each([
    ["with a byte order mark", `\uFEFF${CLEAN}`],
    ["with CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["with CR", CLEAN.replaceAll("\n", "\r")],
    ["as UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
    ["as big-endian UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16()],
    ["as Windows-1252", Buffer.from(CLEAN, "latin1")],
    ["among empty documents", `---\n# nothing\n---\n${CLEAN}---\n`],
    ["joined after a marked file", `\uFEFF# first\n---\n\uFEFF${CLEAN}`],
    ["as JSON with tabs", JSON.stringify(THING, null, "\t")],
    ["in a List", JSON.stringify({ kind: "List", items: [THING] })],
    ["in a bare list", JSON.stringify([THING])],
  ])("reads the same %s", (_, content) => expect(values(content)).toEqual([THING]));

  it("resolves anchors and merge keys, with a mapping's own keys winning", () => {
    const [{ c }] = values("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}") as any;
    expect(c).toEqual({ x: 3, y: 1, z: 2 });
  });

  it("keeps the digits of an unquoted number where text is meant", () => {
    const text = z.string();
    const schema = z.object({
      value: text,
      account: text.optional(),
      revision: z.array(text),
      labels: z.record(text, text),
      count: z.union([z.int(), text]),
      jsonBody: z.unknown(),
    });
    const [value] = values(
      "{value: 1.10, account: 012345678901, revision: [1234e56], labels: {v: 1.0, on: yes}, count: 3, jsonBody: {value: 1.10}}",
    );
    expect(parse(schema, value)).toEqual({
      value: "1.10",
      account: "012345678901",
      revision: ["1234e56"],
      labels: { v: "1.0", on: "yes" },
      count: 3,
      jsonBody: { value: 1.1 },
    });
  });

  it("keeps them in every text field of an analysis, through aliases too", () => {
    const [spec] = values(`metrics:
  - name: &version 1.10
    count: 010
    provider:
      kayenta: {address: x, application: *version, canaryConfigName: no, metricsAccountName: 012345670123,
        configurationAccountName: 12345678901234567890, storageAccountName: 1e3, threshold: {pass: 90, marginal: 75}, scopes: []}
      datadog: {queries: {a: 0x10}}
      job: {spec: {backoffLimit: 1, template: {spec: {containers: [{env: [{name: V, value: 1.10}]}]}}}}`);
    expect(parseRunSpec(spec).metrics).toMatchObject([
      {
        name: "1.10",
        count: 8,
        provider: {
          kayenta: {
            application: "1.10",
            canaryConfigName: "no",
            metricsAccountName: "012345670123",
            configurationAccountName: "12345678901234567890",
            storageAccountName: "1e3",
            threshold: { pass: 90 },
          },
          datadog: { queries: { a: "0x10" } },
          job: { spec: { backoffLimit: 1, template: { spec: { containers: [{ env: [{ value: "1.10" }] }] } } } },
        },
      },
    ]);
  });

  it("keeps them in an object that is passed on to Kubernetes", () => {
    const pod = "{kind: Pod, metadata: {labels: {v: 1.0}}, spec: {priority: 1, containers: [{env: [{value: 010}]}]}}";
    expect(values(pod)).toMatchObject([
      { metadata: { labels: { v: "1.0" } }, spec: { priority: 1, containers: [{ env: [{ value: "010" }] }] } },
    ]);
  });

  it("reads the euro sign and the quotes of Windows-1252", () => {
    expect(values(Buffer.from("note: Z\xfcrich \x80 \x93a\x94", "latin1"))).toEqual([{ note: "Zürich € “a”" }]);
  });

  it("is not garbled by one stray byte in UTF-8", () => {
    const mixed = Buffer.concat([Buffer.from("city: Zürich\n# caf"), Buffer.of(0xe9)]);
    expect(() => values(mixed)).toThrow(/^f.yaml:2:6 .*not UTF-8/);
  });

  it("reads yes, no and octal as Kubernetes does, and times as text", () => {
    expect(values('{insecure: yes, dryRun: off, q: "no", defaultMode: 0644, from: 10:00, at: 2030-01-01}')).toEqual([
      { insecure: true, dryRun: false, q: "no", defaultMode: 420, from: "10:00", at: "2030-01-01" },
    ]);
  });

  it("takes __proto__ as a key like any other", () => {
    expect(Object.keys(values("__proto__: {kind: X}")[0] as object)).toEqual(["__proto__"]);
  });
});

describe("a file that cannot be read", () => {
  const bomb = Array.from(
    { length: 12 },
    (_, n) =>
      `a${n}: &a${n} [${Array(9)
        .fill(n ? `*a${n - 1}` : "x")
        .join(",")}]`,
  ).join("\n");
  const mergeBomb = Array.from(
    { length: 30 },
    (_, n) => `a${n}: &a${n} {${n ? `<<: [*a${n - 1}, *a${n - 1}]` : ""}}`,
  ).join("\n");

  it.each([
    ["a: 1\n\tb: 2", /^f.yaml:\d:\d+ {2}not valid YAML/],
    ["a: 1\nb: 2\na: 3", /^f.yaml:3:1 {2}"a" is given twice/],
    ["a: 1\ncondition: !isNaN(result) && result > 1", /^f.yaml:2:.*must be in quotes/],
    ["condition: ! isNaN(result)", /must be in quotes/],
    ["url: {{args.url}}", /^f.yaml:1:7 .*lack its quotes/],
    ["```yaml\na: 1\n```", /^f.yaml:1:1 .*Markdown fence/],
    ["a: 1\nb:\u00a02\nc: 3", /^f.yaml:2:1 .*no-break space/],
    ["a: *missing", /no anchor &missing/],
    ["a: &a [*a]", /refers to itself/],
    ["a: &a {<<: *a}", /refers to itself/],
    [bomb, /aliases expand to more than/],
    [mergeBomb, /aliases expand to more than/],
    ["[".repeat(5000) + "]".repeat(5000), /nested/],
    ["PK\x03\x04\0\0\0", /not a text file/],
    [Buffer.from(CLEAN, "utf16le"), /UTF-16 without a byte order mark/],
    ["#".repeat(MAX_FILE_BYTES + 1), /over the limit of 4 MiB/],
  ])("is refused with its place and cause (%#)", (content, message) =>
    expect(() => documents(content)).toThrow(message),
  );

  it("names a missing file and a folder", () => {
    expect(() => readFileDocuments("missing.yaml")).toThrow("missing.yaml: no such file");
    expect(() => readFileDocuments(".")).toThrow(".: is a folder");
  });
});

describe("a value that does not fit its schema", () => {
  const schema = z.object({
    spec: z.strictObject({ successCondition: z.string(), mode: z.enum(["report", "enforce"]), count: z.int() }),
  });

  it("is reported at its line, with a suggestion, inside a List too", () => {
    const [document] = documents(
      "kind: List\nitems:\n  - spec:\n      sucessCondition: x\n      mode: enforse\n      count: [1]\n",
    );
    expect(() => located(document!, () => parse(schema, document!.value))).toThrow(
      [
        "f.yaml:3:5  spec.successCondition: is required",
        'f.yaml:5:7  spec.mode: must be one of report, enforce. Did you mean "enforce"?',
        "f.yaml:6:7  spec.count: must be a number, but is a list",
        'f.yaml:4:7  spec.sucessCondition: unknown field "sucessCondition". Did you mean "successCondition"?',
      ].join("\n"),
    );
  });
});
