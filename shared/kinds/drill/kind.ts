import * as z from "zod";
import { parse } from "../../base/validation.ts";
import { groupName, nodeSelect } from "../../config/chaos.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { DrillStatus } from "./status.ts";

const specSchema = z.strictObject({
  group: groupName,
  // This narrows the group's own choice of nodes, and cannot widen it.
  select: nodeSelect.optional(),
  // A request can make a drill harmless, but only the configuration can make one real.
  dryRun: z.literal(true, "can only be true: it takes the configuration to make a drill real").optional(),
});

export type DrillSpec = z.output<typeof specSchema>;

export type Drill = Run<DrillSpec, DrillStatus>;

/** Only a drill that disturbed some pods and saw the cluster heal, with its guards passing, is Successful. */
export const drillKind: Kind<DrillSpec, DrillStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "Drill",
  capability: "chaos",
  scope: "cluster",
  pending: { phase: "Pending", timeline: [] },
  accept(value) {
    const spec = parse(specSchema, value, ["spec"]);
    return { spec, owner: { kind: "NodeGroup", name: spec.group } };
  },
};
