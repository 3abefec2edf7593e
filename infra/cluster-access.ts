import { Stack } from "aws-cdk-lib/core";
import { CfnAccessEntry } from "aws-cdk-lib/aws-eks";
import { AccountPrincipal, type IRole, Role } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { accessRoleName, kubernetesGroup } from "../shared/config/identity.ts";
import { needsCluster, type Definition } from "../shared/engine/definition.ts";
import type { Config } from "../shared/config/config.ts";
import { clusterConfig } from "../shared/config/lookup.ts";
import { InvalidInput } from "../shared/base/errors.ts";
import { suggestion } from "../shared/base/validation.ts";
import { applyTagsAndBoundary } from "./account-rules.ts";
import { allow } from "./allow.ts";
import { checkPlace } from "./check-config.ts";
import { rolePath } from "./functions/function.ts";

interface ClusterAccessProps {
  readonly config: Config;
  readonly cluster: string;
  readonly definitions: readonly Definition[];
}

/** Lets the functions into one EKS cluster: a role and an access entry for each, so that their groups stay apart. */
export class ClusterAccess extends Construct {
  /** The roles that the functions assume, by the function's name. */
  readonly roles: Readonly<Record<string, IRole>>;

  constructor(scope: Construct, id: string, { config, cluster: name, definitions }: ClusterAccessProps) {
    super(scope, id);
    const cluster = clusterConfig(config, name);
    if (!cluster?.eks) {
      const hint = cluster ? "" : suggestion(name, Object.keys(config.clusters));
      throw new InvalidInput(`the configuration has no EKS cluster ${JSON.stringify(name)}.${hint}`);
    }
    const stack = Stack.of(this);
    const { account = config.account, region = config.region } = cluster.eks;
    checkPlace(stack, { account, region }, ["clusters", name, "eks"]);
    if (cluster.eks.account !== undefined && config.account === undefined) {
      const message = `needs the top-level "account" beside it, to know whose functions to trust`;
      throw new InvalidInput([{ path: ["clusters", name, "eks", "account"], message }]);
    }
    const { instanceId, account: podlessAccount = stack.account } = config;
    const eksName = cluster.eks.name;
    applyTagsAndBoundary(this, config);

    const admit = (definition: Definition): Role => {
      const functionName = definition.name;
      const functionRoles = `arn:${stack.partition}:iam::${podlessAccount}:role${rolePath(instanceId, functionName)}*`;
      const role = new Role(this, functionName, {
        roleName: accessRoleName({ instanceId, functionName, eksName, region: stack.region }),
        description: `podless ${functionName} (${instanceId}) in the EKS cluster ${eksName}`,
        assumedBy: new AccountPrincipal(podlessAccount).withConditions({
          ArnLike: { "aws:PrincipalArn": functionRoles },
        }),
      });
      const clusterArn = stack.formatArn({ service: "eks", resource: "cluster", resourceName: eksName });
      allow(role, { actions: ["eks:DescribeCluster"], resources: [clusterArn] });
      if (definition.enabled(cluster)) for (const right of definition.clusterAws?.(cluster) ?? []) allow(role, right);
      new CfnAccessEntry(this, `${functionName}-entry`, {
        clusterName: eksName,
        principalArn: role.roleArn,
        kubernetesGroups: [kubernetesGroup(instanceId, functionName)],
      });
      return role;
    };
    const admitted = definitions.filter((definition) => needsCluster(config, definition, name));
    this.roles = Object.fromEntries(admitted.map((definition) => [definition.name, admit(definition)]));
  }
}
