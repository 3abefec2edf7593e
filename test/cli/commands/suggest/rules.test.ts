import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { workflowText } from "../../../../cli/commands/suggest/documents.ts";
import { serverAt } from "../../../../cli/commands/suggest/server.ts";
import { podPattern } from "../../../../cli/commands/suggest/sources.ts";
import { thresholdOf, usualPeak } from "../../../../cli/commands/suggest/thresholds.ts";
import { DAY, HOUR, MINUTE } from "../../../../shared/base/time.ts";

describe("the pattern for a workload's pods", () => {
  const long = "a".repeat(50);

  it.each<[any, string, string, boolean]>([
    ["deployment", "checkout", "checkout-7d9f8b6c5d-x2k4p", true],
    ["rollout", "checkout", "checkout-5b7f5657f-xbjjw", true],
    ["deployment", "checkout", "checkout-api-7d9f8b6c5d-x2k4p", false],
    ["deployment", "checkout", "checkout-db-x2k4p", false],
    ["deployment", "checkout", "checkout-29012345-x2k4p", false],
    ["deployment", "checkout", "checkout-0", false],
    ["deployment", "a.b", "a-b-7d9f8b6c5d-x2k4p", false],
    ["deployment", "a.b", "a.b-7d9f8b6c5d-x2k4p", true],
    ["deployment", long, `${long}-7d9f8b6x2k4p`, true],
    ["statefulset", "db", "db-12", true],
    ["statefulset", "db", "db-2-0", false],
    ["daemonset", "agent", "agent-x2k4p", true],
    ["daemonset", "agent", "agent-gpu-x2k4p", false],
    ["daemonset", "agent", "agent-v2-10", false],
  ])("of %s/%s, on %s, gives %s", (type, name, pod, matched) => {
    expect(new RegExp(`^(?:${podPattern({ type, name })})$`).test(pod)).toBe(matched);
  });

  it("is not given for a name that pods keep only a part of", () => {
    expect(podPattern({ type: "deployment", name: "a".repeat(60) })).toBeUndefined();
  });
});

const history = (days: number, valueAt: (at: number) => number) =>
  Array.from({ length: days * 1440 }, (_, minute) => ({ at: minute * MINUTE, value: valueAt(minute * MINUTE) }));

describe("the usual peak", () => {
  const cycle = (at: number) => (Math.floor((at % DAY) / HOUR) === 14 ? 200 : 100);

  it.each<[string, number, (at: number) => number, number | undefined]>([
    ["is that of the busiest hour", 7, cycle, 200],
    ["is not moved by three bad days in seven", 7, (at) => (at < 3 * DAY ? 5000 : cycle(at)), 200],
    ["is not moved by one bad day in two", 2, (at) => (at < DAY ? 5000 : cycle(at)), 200],
    ["is unknown after one day", 1, cycle, undefined],
  ])("%s", (_, days, valueAt, peak) => {
    expect(usualPeak(history(days, valueAt))).toBe(peak);
  });
});

describe("a threshold", () => {
  const latency = { unit: "milliseconds", failureLimit: 3, thresholdFor: (peak: number) => 1.5 * peak } as const;
  const restarts = { unit: "count", failureLimit: 0, thresholdFor: (peak: number) => peak } as const;
  const spikes = (minutes: number, value: number, usual: number) => (at: number) =>
    at % (6 * HOUR) < minutes * MINUTE ? value : usual;

  it.each<[string, Parameters<typeof thresholdOf>[0], number, (at: number) => number, number]>([
    ["is rounded up", latency, 101, () => 100, 160],
    ["rises above frequent brief spikes", latency, 100, spikes(5, 200, 100), 230],
    ["does not rise for spikes that failureLimit tolerates", latency, 100, spikes(3, 200, 100), 150],
    ["does not rise for incidents", latency, 100, spikes(10, 200, 100), 150],
    ["does not rise where that would not help", latency, 100, spikes(5, 9000, 100), 150],
    ["does not rise to where it could never be exceeded", { ...latency, ceiling: 230 }, 100, spikes(5, 200, 100), 150],
    ["allows for single restarts, if they are common", restarts, 0, spikes(4, 1, 0), 1],
    ["does not allow for a crash loop", restarts, 0, (at) => Number(at < HOUR && at % (5 * MINUTE) > 0), 0],
  ])("%s", (_, rule, peak, valueAt, threshold) => {
    expect(thresholdOf(rule, peak, history(7, valueAt))).toBe(threshold);
  });
});

it("signs its requests to Amazon Managed Service for Prometheus", () => {
  const address = "https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1";
  expect(serverAt(`${address}/`, {})).toMatchObject({ address, authentication: { sigv4: { region: "eu-west-1" } } });
});

it("gives the workflow's input to the action as an argument, and never as part of the command", () => {
  const workflow = parse(workflowText({ type: "deployment", name: "web", namespace: "shop", service: "web" }, "prod"));
  expect(Object.keys(workflow.on)).toEqual(["workflow_call", "workflow_dispatch"]);
  expect(workflow.jobs.verify.steps.at(-1)).toEqual({
    uses: "OWNER/podless@main",
    with: { command: "verify verify-web.yaml --cluster prod --timeout 45m", args: "image=${{ inputs.image }}" },
    env: { PODLESS_URL: "${{ vars.PODLESS_URL }}" },
  });
});
