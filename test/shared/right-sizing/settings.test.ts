import { describe, expect, it } from "vitest";
import { podScalerConfig } from "../../../shared/config/pod-scaler.ts";
import { parse } from "../../../shared/base/validation.ts";
import { fitOf } from "../../../shared/right-sizing/fit.ts";

describe("the podScaler key", () => {
  it.each([
    [{ mode: "enforced" }, 'mode: must be one of report, enforce. Did you mean "enforce"?'],
    [{ memory: { cap: "20GB" } }, 'memory.cap: "20GB" is not a quantity'],
    [{ cpu: { cap: 0 } }, "cpu.cap: must be more than zero"],
    [{ cpu: { cap: "-1" } }, "must not be negative"],
    [{ cpu: { quantile: 80 } }, "cpu.quantile: must be at most 1"],
    [{ lowering: { maxStep: 50 } }, "lowering.maxStep: must be a fraction up to 1"],
    [{ prices: { cpu: 0.04 } }, "prices.memory: is required"],
    [{ history: "1y" }, "history:"],
    [{ history: "5m" }, "history: must be from 1h to 90d"],
    [{ priorityClass: {} }, 'priorityClass: is only set with "profile: ci"'],
    [{ prometheus: { address: "prometheus:9090" } }, "prometheus.address: must be a URL"],
    [{ prometheus: { address: "http://p", labels: { 'a"} or {b': "c" } } }, "must be the name of a Prometheus label"],
  ])("refuses %j", (value, message) => {
    expect(() => parse(podScalerConfig, value)).toThrow(message);
  });

  it("reads what it gave, as a deployed function must", () => {
    const once = parse(podScalerConfig, { cpu: { cap: 4 }, history: "2d" });
    expect(parse(podScalerConfig, JSON.parse(JSON.stringify(once)))).toEqual({ cpu: { cap: "4" }, history: "2d" });
  });
});

it.each([
  ["9m", "starved"],
  ["10m", "under"],
  ["90m", "under"],
  ["99m", "ok"],
  ["120m", "ok"],
  ["121m", "over"],
  [undefined, "unset"],
])("a request of %s where 100m is recommended is %s", (requested, fit) => {
  expect(fitOf("cpu", { requested, recommended: "100m" })).toBe(fit);
});

it("a request that a daily peak needs is not called oversized, whatever the quantile", () => {
  expect(fitOf("cpu", { requested: "2", recommended: "1209m", peak: "6" })).toBe("ok");
});
