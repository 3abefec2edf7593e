import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { recommendationCsv } from "../../../cli/views/recommendations-csv.ts";
import { recommendationMarkdown, recommendationTable } from "../../../cli/views/recommendations.ts";
import { rowsOf } from "../../../shared/right-sizing/rows.ts";

const rowsFor = (name: string) => {
  const containers = [
    { name, cpu: { requested: "100m", used: "1500m", recommended: "1500m" }, memory: { requested: "1Gi" } },
  ];
  return rowsOf([{ key: "", namespace: "shop", kind: "Job", name, containers }]);
};

it("CSV has amounts as numbers", () => {
  expect(recommendationCsv(rowsFor("web")).split("\n").slice(1)).toEqual([
    "shop,Job,web,web,cpu,cores,0.1,1.5,1.5,starved,false,,,1,1.5",
    "shop,Job,web,web,memory,bytes,1073741824,,,unknown,false,,,1,",
  ]);
});

it.each(["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", '=A1,"x"\n=B1'])("in CSV, the name %j stays text", (name) => {
  const [, row] = parse(recommendationCsv(rowsFor(name)));
  expect(row).toHaveLength(15);
  expect([row![2]![0], row![3]![0]]).toEqual(["'", "'"]);
});

it("a name cannot steer the terminal", () => {
  expect(recommendationTable(rowsFor("a\u001b[2Jb\nc"))[1]).toMatch(/^shop +Job\/ab c +ab c +cpu +100m/);
});

it("in Markdown, a name stays in its cell as code", () => {
  expect(recommendationMarkdown(rowsFor("a|`@team <b>"), {})[2]).toContain("| `` a¦`@team <b> `` | `cpu` |");
});

it("Markdown fits into a pull request's body, and says what it leaves out", () => {
  const body = recommendationMarkdown(Array.from({ length: 2000 }, () => rowsFor("web")).flat(), {}).join("\n\n");
  expect(body.length).toBeLessThan(32_768);
  expect(body).toMatch(/leaves out 1,\d{3} more rows/);
});

const workload = (name: string, container: object, replicas = 1) => ({
  key: name,
  namespace: "shop",
  kind: "Deployment",
  name,
  containers: [{ name: "app", replicas, ...container }],
});

it("the worst comes first, by how much, and 1m is no finding", () => {
  const rows = rowsOf([
    ...Array.from({ length: 200 }, (_, index) =>
      workload(`a${index}`, { cpu: { requested: "100m", recommended: "101m" } }),
    ),
    workload("one-idle", { cpu: { requested: "2", recommended: "100m" } }),
    workload("many-idle", { cpu: { requested: "1", recommended: "100m" } }, 10),
    workload("twice", { cpu: { requested: "1", recommended: "2" } }),
    workload("eightfold", { cpu: { requested: "100m", recommended: "800m" } }),
    workload("killed", { memory: { requested: "1Gi", recommended: "1229Mi", oomKilled: true } }),
  ]);
  expect(rows.slice(0, 6).map(({ name, fit }) => `${name} ${fit}`)).toEqual([
    "killed under",
    "eightfold under",
    "twice under",
    "many-idle over",
    "one-idle over",
    "a0 ok",
  ]);
});

it("the totals count every replica, at the prices given, and nothing that is held", () => {
  const rows = rowsOf([
    workload("idle", { cpu: { requested: "2", recommended: "500m", peak: "600m" } }, 4),
    workload("scaled", { cpu: { requested: "2", recommended: "500m", peak: "600m", autoscaled: true } }),
    workload("short", { memory: { requested: "1Gi", recommended: "2Gi" } }, 3),
  ]);
  // (6 × 0.04 − 3 × 0.005) × 730 hours
  expect(recommendationTable(rows, { prices: { cpu: 0.04, memory: 0.005, currency: "USD" } }).at(-1)).toBe(
    "Across all replicas, right-sizing frees 6 cores and 0 GiB, and adds 0 cores and 3 GiB, which saves 164.25 USD a month.",
  );
});
