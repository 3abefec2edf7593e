import { CfnOutput, type Environment, Stack } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import { needsCluster } from "../shared/engine/definition.ts";
import type { ConfigInput } from "../shared/config/config.ts";
import { checkConfig } from "./check-config.ts";
import { ClusterAccess } from "./cluster-access.ts";
import { type Catalog, Installation } from "./installation.ts";

/** Adds the main stack, and an access stack for each EKS cluster. `defaults` is where the user's credentials point. */
export function addStacks(app: Construct, input: ConfigInput, catalog: Catalog, defaults: Environment = {}): void {
  const { definitions } = catalog;
  const checked = checkConfig(input, definitions);
  const { instanceId, clusters, account = defaults.account, region = defaults.region } = checked;
  // A stack's name must start with a letter.
  const name = /^[a-z]/.test(instanceId) ? instanceId : `podless-${instanceId}`;

  const stack = new Stack(app, name, {
    env: { account, region },
    description: "podless: release checks and resilience drills for Kubernetes",
  });
  const podless = new Installation(stack, "Podless", input, catalog);
  new CfnOutput(stack, "ApiUrl", { value: podless.url, description: "For --url and PODLESS_URL" });
  new CfnOutput(stack, "BusName", { value: podless.bus.eventBusName, description: "Carries verdicts and changes" });
  new CfnOutput(stack, "TableName", { value: podless.table.tableName, description: "Is kept if the stack is deleted" });

  const config = { ...checked, account, region };
  for (const [cluster, { eks }] of Object.entries(clusters)) {
    if (!eks || !definitions.some((definition) => needsCluster(config, definition, cluster))) continue;
    const access = new Stack(app, `${name}-access-${cluster}`, {
      env: { account: eks.account ?? account, region: eks.region ?? region },
      description: `podless: lets the functions of ${instanceId} into the EKS cluster ${eks.name}`,
    });
    new ClusterAccess(access, "Access", { config, cluster, definitions });
  }
}
