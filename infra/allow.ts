import { ManagedPolicy, Policy, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import { Stack, Validations } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import { inBatches } from "../shared/base/concurrency.ts";
import type { AwsRight } from "../shared/engine/definition.ts";
import { InvalidInput } from "../shared/base/errors.ts";

/** What is left of a role's 10,240 characters of inline policies after its fixed permissions. */
const INLINE_ROOM = 1500;
/** The characters available for ARNs in a managed policy. The rest of its 6,144 is for the statement around them. */
const MANAGED_ROOM = 5000;
/** IAM's default quota for a role. */
const MAX_MANAGED_POLICIES = 10;

/**
 * Grants a role a permission. One with a wildcard gets a policy of its own, which carries its cdk-nag suppression, so
 * that the suppression covers nothing else.
 */
export function allow(role: Role, right: AwsRight): void {
  if (right.resources.length === 0) return;
  const statement = statementOf(role, right);
  if (hasWildcard(right)) {
    excuse(new Policy(role, policyId(role, right), { roles: [role], statements: [statement] }), right);
  } else {
    role.addToPrincipalPolicy(statement);
  }
}

/** Gives rights that follow from the configuration. A fleet's can outgrow a role, and then go into managed policies. */
export function allowAll(role: Role, rights: readonly AwsRight[]): void {
  if (JSON.stringify(rights.map(({ resources }) => resources)).length <= INLINE_ROOM) {
    for (const right of rights) allow(role, right);
    return;
  }
  const parts = rights.filter(({ resources }) => resources.length > 0).flatMap(split);
  if (parts.length > MAX_MANAGED_POLICIES) {
    const longest = rights.reduce((a, b) => (b.resources.length > a.resources.length ? b : a));
    const what = `${longest.actions.join(", ")} on ${longest.resources.length} resources`;
    throw new InvalidInput(`the configuration asks for ${what}, which is more than one IAM role can hold`);
  }
  for (const part of parts) {
    const statements = [statementOf(role, part)];
    excuse(new ManagedPolicy(role, `Managed-${policyId(role, part)}`, { roles: [role], statements }), part);
  }
}

function split(right: AwsRight): AwsRight[] {
  const longest = Math.max(...right.resources.map((arn) => `"${arn}",`.length));
  const each = Math.floor(MANAGED_ROOM / longest);
  return inBatches(right.resources, each).map((resources) => ({ ...right, resources }));
}

function statementOf(role: Role, right: AwsRight): PolicyStatement {
  const { actions, resources, conditions, wildcardReason } = right;
  const broad = actions.find((action) => action.includes("*"));
  if (broad) throw new Error(`${role.node.path}: name each action in place of ${broad}`);
  if (hasWildcard(right) && !wildcardReason) {
    throw new Error(`${role.node.path}: ${resources.join(", ")} needs a wildcardReason`);
  }
  const { partition, region, account } = Stack.of(role);
  const placed = (arn: string): string =>
    arn.replaceAll("${partition}", partition).replaceAll("${region}", region).replaceAll("${account}", account);
  return new PolicyStatement({ actions: [...actions], resources: resources.map(placed), conditions });
}

function hasWildcard({ resources }: AwsRight): boolean {
  return resources.some((resource) => resource.includes("*"));
}

function excuse(policy: Construct, { wildcardReason }: AwsRight): void {
  if (wildcardReason) Validations.of(policy).acknowledge({ id: "AwsSolutions-IAM5", reason: wildcardReason });
}

/**
 * Policies are children of their role, so they are in place before whatever depends on it. Each is named by what it
 * allows, so that an upgrade does not move a permission from one to another.
 */
function policyId(role: Role, { actions: [first = ""] }: AwsRight): string {
  const name = first.replace(":", "-");
  return `${name}-${role.node.children.filter(({ node }) => node.id.includes(`${name}-`)).length + 1}`;
}
