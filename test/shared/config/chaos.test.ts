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

  it("cannot be overruled by a request", () => {
    expect(() => drillKind.accept!({ group: "a", dryRun: false })).toThrow("it takes the configuration");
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
    [{ excludeDates: ["2030-02-30"] }, "must be a date"],
    [{ excludeDates: [{ from: "2030-02-02", to: "2030-02-01" }] }, 'is before "from"'],
    [{ coolDown: "10s" }, "at least 2m"],
    [{ coolDown: 30 }, "has no unit"],
  ])("refuses %j", (value, message) => expect(() => parse(chaosConfig, value)).toThrow(message));
});
