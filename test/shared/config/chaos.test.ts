import { describe, expect, it } from "vitest";
import { parse } from "../../../shared/base/validation.ts";
import { chaosConfig } from "../../../shared/config/chaos.ts";
import { drillKind } from "../../../shared/kinds/drill/kind.ts";

describe("the chaos configuration", () => {
  it("is a dry run unless it says false", () => {
    expect(parse(chaosConfig, {}).dryRun).toBe(true);
    expect(() => parse(chaosConfig, { dryRun: "false" })).toThrow("dryRun: must be true or false");
    expect(() => parse(chaosConfig, { dryrun: false })).toThrow('Did you mean "dryRun"?');
  });

  it.each(["UTC", "Europe/London", "Asia/Kolkata", "America/Argentina/Buenos_Aires", "Etc/GMT+5"])(
    "takes the time zone %s",
    (timeZone) => expect(parse(chaosConfig, { timeZone }).timeZone).toBe(timeZone),
  );

  it("cannot be overruled by a request", () => {
    expect(() => drillKind.accept!({ group: "a", dryRun: false })).toThrow("it takes the configuration");
    expect(() => drillKind.accept!({ group: "a", fault: "terminate" })).toThrow('unknown field "fault"');
  });

  it.each([
    [{ groups: [{ period: "1h" }] }, "groups[0]: needs exactly one of"],
    [{ groups: [{ karpenter: "a", eks: "a" }] }, "groups[0]: needs exactly one of"],
    [{ groups: [{ karpenter: "a" }, { clusterApi: "capi/a" }] }, 'groups[1]: an earlier group is also called "a"'],
    [{ groups: [{ clusterApi: "md" }] }, 'must be "namespace/name"'],
    [{ groups: [{ autoScalingGroup: "my group" }] }, "groups[0].name: is required"],
    [{ groups: [{ autoScalingGroup: "*", name: "all" }] }, "the name of one Auto Scaling group"],
    [{ groups: [{ karpenter: "a", guard: ["errors"] }] }, 'guard[0]: must be "namespace/name"'],
    [{ deckhouse: false, groups: [{ deckhouse: "a" }] }, '"deckhouse" is false'],
    [{ windows: [] }, "windows: must not be empty"],
    [{ windows: [{ days: ["Tues"] }] }, 'Did you mean "Tue"?'],
    [{ windows: [{ from: 600 }] }, "a time of day in quotes"],
    [{ windows: [{ from: "9:00", to: "09:00" }] }, "never opens"],
    [{ windows: [{ from: "24:00", to: "00:00" }] }, "from"],
    [{ windows: [{ timeZone: "Europe/Berlim" }] }, "must be a time zone"],
    [{ timeZone: "BST" }, "not an abbreviation"],
    [{ windows: [{ timeZone: "est" }] }, "not an abbreviation"],
    [
      { groups: [{ karpenter: "a", schedule: "0 2 * * *", timeZone: "IST" }] },
      "groups[0].timeZone: must be a time zone",
    ],
    [{ groups: [{ karpenter: "a", schedule: "0 2 * *" }] }, "groups[0].schedule: cannot be read as a schedule"],
    [{ groups: [{ karpenter: "a", schedule: "0 2 30 2 *" }] }, "its time never comes"],
    [
      { groups: [{ karpenter: "a", schedule: "0 2 * * *", period: "1h" }] },
      "period: is only for a group without a schedule",
    ],
    [{ groups: [{ karpenter: "a", timeZone: "UTC" }] }, "is only for a group with a schedule"],
    [{ groups: [{ karpenter: "a", select: { labels: "spot=yes no" } }] }, "select.labels: must be a label selector"],
    [{ groups: [{ karpenter: "a", select: { labels: "" } }] }, "must be a label selector"],
    [{ groups: [{ karpenter: "a", select: { labels: { spot: "a,b" } } }] }, "cannot be the value of a label"],
    [{ groups: [{ karpenter: "a", select: { workload: "deployment/web" } }] }, "must be NAMESPACE/TYPE/NAME"],
    [{ groups: [{ karpenter: "a", select: { workload: "shop/deploymnt/web" } }] }, 'Did you mean "deployment"?'],
    [{ groups: [{ karpenter: "a", fault: "termnate" }] }, 'Did you mean "terminate"?'],
    [{ groups: [{ karpenter: "a", notice: "2m" }] }, 'is only for a group with "fault: terminate"'],
    [{ groups: [{ karpenter: "a", zone: "eu-west-1a" }] }, "needs exactly one of"],
    [{ groups: [{ zone: "eu-west-1a", fault: "terminate" }] }, "fault: is only for a pool of nodes"],
    [{ groups: [{ zone: "eu-west-1a", hold: "2d" }] }, "must be at most 12h"],
    [{ groups: [{ zone: "eu-west-1a", hold: 10 }] }, "has no unit"],
    [{ groups: [{ pods: "shop/ds/agent" }] }, "is not one of deployment, statefulset, rollout"],
    [{ groups: [{ pods: "shop/deploy/web", count: "100%" }] }, 'a share from "1%" to "99%"'],
    [{ groups: [{ pods: "shop/deploy/web", count: 0 }] }, "a number of pods from 1"],
    [{ excludeDates: ["2030-02-30"] }, "must be a date"],
    [{ excludeDates: [{ from: "2030-02-02", to: "2030-02-01" }] }, 'is before "from"'],
    [{ coolDown: "10s" }, "at least 2m"],
    [{ coolDown: 30 }, "has no unit"],
  ])("refuses %j", (value, message) => expect(() => parse(chaosConfig, value)).toThrow(message));
});
