import { CfnOutput, DefaultStackSynthesizer, type Environment, Stack } from "aws-cdk-lib/core";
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

  const common = { tags: checked.tags, terminationProtection: checked.deletionProtection };

  const stack = new Stack(app, name, {
    ...common,
    env: { account, region },
    description: "podless: release checks and resilience drills for Kubernetes",
  });
  const podless = new Installation(stack, "Podless", input, catalog);
  new CfnOutput(stack, "ApiUrl", { value: podless.url, description: "For --url and PODLESS_URL" });
  new CfnOutput(stack, "BusName", { value: podless.bus.eventBusName, description: "Carries verdicts and changes" });
  new CfnOutput(stack, "BusArn", { value: podless.bus.eventBusArn, description: "For a forwarder in any account" });
  new CfnOutput(stack, "TableName", { value: podless.table.tableName, description: "Is kept if the stack is deleted" });
  for (const [grant, { roleArn }] of Object.entries(podless.grantRoles)) {
    new CfnOutput(stack, `GrantRole-${grant}`, { value: roleArn, description: `The role of the grant ${grant}` });
  }

  const config = { ...checked, account, region };
  for (const [cluster, { eks }] of Object.entries(clusters)) {
    if (!eks || !definitions.some((definition) => needsCluster(config, definition, cluster))) continue;
    const access = new Stack(app, `${name}-access-${cluster}`, {
      ...common,
      // It has no assets. Without the rule it is plain CloudFormation, which any tool can deploy with no bootstrap.
      synthesizer: new DefaultStackSynthesizer({ generateBootstrapVersionRule: false }),
      env: { account: eks.account ?? account, region: eks.region ?? region },
      description: `podless: lets the functions of ${instanceId} into the EKS cluster ${eks.name}`,
    });
    new ClusterAccess(access, "Access", { config, cluster, definitions });
  }
}
