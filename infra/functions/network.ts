import { CfnSecurityGroup } from "aws-cdk-lib/aws-ec2";
import { Effect, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { CfnFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import type { Vpc } from "../../shared/config/stack.ts";
import { allow } from "../allow.ts";

const INTERFACE_ACTIONS = [
  "ec2:AssignPrivateIpAddresses",
  "ec2:CreateNetworkInterface",
  "ec2:DeleteNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:UnassignPrivateIpAddresses",
];

/** A place in the user's VPC. It takes plain ids, so synthesis looks nothing up and needs no credentials. */
export class Network extends Construct {
  readonly securityGroupIds: readonly string[];
  private readonly subnetIds: readonly string[];

  constructor(scope: Construct, id: string, vpc: Vpc) {
    super(scope, id);
    this.subnetIds = vpc.subnets;
    this.securityGroupIds = vpc.securityGroups ?? [
      new CfnSecurityGroup(this, "SecurityGroup", {
        vpcId: vpc.id,
        groupDescription: "podless functions: nothing comes in, and anything may go out",
      }).attrGroupId,
    ];
  }

  attach(resource: CfnFunction, role: Role): void {
    resource.vpcConfig = { subnetIds: [...this.subnetIds], securityGroupIds: [...this.securityGroupIds] };
    allow(role, {
      actions: INTERFACE_ACTIONS,
      resources: ["*"],
      wildcardReason: "Lambda attaches a function to a VPC only if its role has these actions on all resources.",
    });
    // Only calls from the function's own code carry this key, so the permission above stays with the Lambda service.
    role.addToPrincipalPolicy(
      new PolicyStatement({
        effect: Effect.DENY,
        actions: INTERFACE_ACTIONS,
        resources: ["*"],
        conditions: { Null: { "lambda:SourceFunctionArn": "false" } },
      }),
    );
  }
}
