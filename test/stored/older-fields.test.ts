import { expect, it } from "vitest";
import { wasCutShort } from "../../shared/kinds/analysis-run/status.ts";
import { listedState } from "../../shared/kinds/stage-health/status.ts";

it.each([
  [{ message: "Cut short after 1 of 5 measurements" }, true],
  [{ message: "Metric Terminated" }, true],
  [{ message: "no series" }, false],
  [{ message: "Cut short, says the Job", cutShort: false }, false],
  [{ message: "any words", cutShort: true }, true],
])("a metric stored as %j was cut short: %s", (stored, expected) => {
  expect(wasCutShort({ name: "errors", phase: "Successful", measurements: [], ...stored })).toBe(expected);
});

it.each([
  [{ message: 'Unhealthy: Application "web" is Degraded' }, "Unhealthy"],
  [{ message: "NotApplicable: it has no Freight" }, "NotApplicable"],
  [{ message: "Healthy: any words", state: "Unknown" }, "Unknown"],
  [{}, undefined],
])("a follower listed as %j has the state %s", (stored, expected) => {
  expect(listedState({ phase: "Running", ...stored })).toBe(expected);
});
