import { Stack, Validations } from "aws-cdk-lib/core";
import { Policy, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { AwsRight } from "../shared/definition.ts";

/**
 * Gives a role a right. One with a wildcard gets a policy to itself that carries its reason for cdk-nag, so that the
 * reason excuses nothing else.
 */
export function allow(role: Role, { actions, resources, conditions, wildcardReason }: AwsRight): void {
  if (resources.length === 0) return;
  const broad = actions.find((action) => action.includes("*"));
  if (broad) throw new Error(`${role.node.path}: name each action in place of ${broad}`);
  const statement = new PolicyStatement({
    actions: [...actions],
    resources: resources.map((resource) => placed(resource, Stack.of(role))),
    conditions,
  });

  const wildcard = resources.find((resource) => resource.includes("*"));
  if (wildcard === undefined) {
    role.addToPrincipalPolicy(statement);
    return;
  }
  if (!wildcardReason) throw new Error(`${role.node.path}: ${wildcard} needs a wildcardReason`);
  // Named by what it allows, so that an upgrade never moves a right from one policy to another.
  const name = actions.slice(0, 1).join().replace(":", "-");
  const namesakes = role.node.children.filter(({ node }) => node.id.startsWith(`${name}-`)).length;
  // As a child of the role, it is in place before whatever depends on the role.
  const policy = new Policy(role, `${name}-${namesakes + 1}`, { roles: [role], statements: [statement] });
  Validations.of(policy).acknowledge({ id: "AwsSolutions-IAM5", reason: wildcardReason });
}

function placed(arn: string, { partition, region, account }: Stack): string {
  return arn.replaceAll("${partition}", partition).replaceAll("${region}", region).replaceAll("${account}", account);
}
