import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { recommendationCsv } from "../../../cli/views/recommendations-csv.ts";
import { recommendationTable, rowsOf } from "../../../cli/views/recommendations.ts";

const rowsFor = (name: string) => {
  const containers = [
    { name, cpu: { requested: "100m", used: "1500m", recommended: "1500m" }, memory: { requested: "1Gi" } },
  ];
  return rowsOf([{ key: "", namespace: "shop", kind: "Job", name, containers }]);
};

it("CSV has amounts as numbers", () => {
  expect(recommendationCsv(rowsFor("web")).split("\n").slice(1)).toEqual([
    "shop,Job,web,web,cpu,cores,0.1,1.5,1.5,starved,false",
    "shop,Job,web,web,memory,bytes,1073741824,,,unknown,false",
  ]);
});

it.each(["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", '=A1,"x"\n=B1'])("in CSV, the name %j stays text", (name) => {
  const [, row] = parse(recommendationCsv(rowsFor(name)));
  expect(row).toHaveLength(11);
  expect([row![2]![0], row![3]![0]]).toEqual(["'", "'"]);
});

it("a name cannot steer the terminal", () => {
  expect(recommendationTable(rowsFor("a\u001b[2Jb\nc"))[1]).toMatch(/^shop +Job\/ab c +ab c +cpu +100m/);
});
