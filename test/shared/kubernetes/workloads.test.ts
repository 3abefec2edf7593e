import { expect, it } from "vitest";
import { parseWorkload, POD_CONTROLLER_TYPES, selectorText } from "../../../shared/kubernetes/workloads.ts";

it.each([
  ["deployment/web", "deployment"],
  ["deploy/web", "deployment"],
  ["Deployments.apps/web", "deployment"],
  ["sts/web", "statefulset"],
  ["ds/web", "daemonset"],
  ["rollout.argoproj.io/web", "rollout"],
])("%s is read as kubectl reads it", (text, type) => {
  expect(parseWorkload(text, POD_CONTROLLER_TYPES)).toEqual({ type, name: "web" });
});

it.each([
  ["web", '"web" is not TYPE/NAME'],
  ["shop/deployment/web", "is not TYPE/NAME"],
  ["deploymnet/web", 'Did you mean "deployment"?'],
  ["release/web", "is not one of deployment, statefulset, daemonset, rollout."],
  ["deployment/", '"" cannot be the name of a Deployment'],
  ["deployment/a,b=c", "cannot be the name"],
])("%s is refused", (text, message) => {
  expect(() => parseWorkload(text, POD_CONTROLLER_TYPES)).toThrow(message);
});

it("writes every form of a selector", () => {
  const matchExpressions = [
    { key: "a", operator: "In", values: ["1", "2"] },
    { key: "b", operator: "NotIn", values: ["3"] },
    { key: "c", operator: "Exists" },
    { key: "d", operator: "DoesNotExist" },
  ];
  expect(selectorText({ matchLabels: { app: "web" }, matchExpressions })).toBe("app=web,a in (1,2),b notin (3),c,!d");
});
