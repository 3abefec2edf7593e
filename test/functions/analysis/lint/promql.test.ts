import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readQuery } from "../../../../functions/analysis/lint/promql.ts";
import { SECRET_PLACEHOLDER as ARG } from "../../../../shared/kinds/analysis-run/arguments.ts";

describe("reading PromQL", () => {
  it.each<[string, string[] | "any"]>([
    ['rate(errors{app="a"}[1m])', "any"],
    ["sum(rate(errors[1m])) / sum(rate(all[1m]))", []],
    ["sum by (pod) (errors) > 0", ["pod"]],
    ['sum(errors{app="a"}) by (app)', []],
    ['sum(errors{app=~"a.*"}) by (app)', ["app"]],
    ['sum by (app) (errors{app="a"}) or vector(0)', []],
    ["histogram_quantile(0.9, sum by (le) (rate(b[1m])))", []],
    ["histogram_quantile(0.9, sum by (le, route) (rate(b[1m])))", ["route"]],
    ["1 - errors / on (pod) all", "any"],
    ["errors / on () group_left sum(all)", "any"],
    ["sum(errors) and on () up", []],
    ["topk(1, errors)", []],
    ["sort_desc(errors)", []],
    ['job:errors:rate5m{job="a"}', []],
    ['label_replace(vector(0),"pod","a","","") or label_replace(vector(9),"pod","b","","")', ["pod"]],
    [`sum by (pod) (rate(errors{app="${ARG}"}[${ARG}] offset ${ARG}))`, ["pod"]],
  ])("knows that the series of %s differ in %j", (query, varying) => {
    expect(readQuery(query)).toMatchObject({ is: "parsed", shape: { varying } });
  });

  it.each([ARG, `sum(up{${ARG}})`, `sum(up) > ${ARG}`, `sum(${ARG}`, "sum(up) > ${LIMIT}"])(
    "says nothing of %s, where a value is yet to be filled in",
    (query) => expect(readQuery(query)).toEqual({ is: "unknown" }),
  );

  it("says where a query goes wrong", () => {
    expect(readQuery("sum(rate(a[1m])) /\n  sum(rate(b[1m])")).toEqual({
      is: "broken",
      cause: 'the "(" at "(rate(b[1m])" is not closed',
    });
  });

  it("reads any text, and any depth, without throwing", () => {
    const words = [
      "a",
      "(",
      ")",
      "sum",
      " by ",
      " or ",
      "vector",
      "1",
      "-",
      ",",
      '"',
      "{",
      "}",
      "[1m]",
      "#",
      "\n",
      "/",
    ];
    const kinds = ["parsed", "broken", "doubtful", "unknown"];
    const texts = fc.array(fc.constantFrom(...words), { maxLength: 14 }).map((parts) => parts.join(""));
    fc.assert(
      fc.property(texts, (text) => kinds.includes(readQuery(text).is)),
      { seed: 1, numRuns: 2000 },
    );
    for (const deep of [`${"(".repeat(5000)}a${")".repeat(5000)}`, `a${" + a".repeat(5000)}`])
      expect(kinds).toContain(readQuery(deep).is);
  });
});
