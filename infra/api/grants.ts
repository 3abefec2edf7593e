import {
  AccountPrincipal,
  CfnOIDCProvider,
  type IPrincipal,
  type IRole,
  Role,
  WebIdentityPrincipal,
} from "aws-cdk-lib/aws-iam";
import { Stack, Token, Validations } from "aws-cdk-lib/core";
import { Construct } from "constructs";
import { within } from "../../shared/base/errors.ts";
import type { Config } from "../../shared/config/config.ts";
import type { GrantConfig } from "../../shared/config/grants.ts";
import type { Installation } from "../installation.ts";

const GITHUB = "token.actions.githubusercontent.com";
const AUDIENCE = "sts.amazonaws.com";

/** Carries out the configuration's `grants`. Returns the roles that it made, by the grant's name. */
export function addGrants(podless: Installation, config: Config): Record<string, IRole> {
  const provider = config.createGitHubOidcProvider
    ? new CfnOIDCProvider(podless, "GitHub", { url: `https://${GITHUB}`, clientIdList: [AUDIENCE] }).ref
    : Stack.of(podless).formatArn({ service: "iam", region: "", resource: `oidc-provider/${GITHUB}` });
  const made: Record<string, IRole> = {};
  for (const [index, grant] of (config.grants ?? []).entries()) {
    const { name, role: arn = "", github, allow, cluster, namespace, kind } = grant;
    const scope = new Construct(podless, `Grant-${name}`);
    Validations.of(scope).acknowledge({
      id: "AwsSolutions-IAM5",
      reason: "A run's name is part of its path, and is not known until the run starts.",
    });
    const newRole = (assumedBy: IPrincipal): IRole =>
      (made[name] ??= new Role(scope, "Role", {
        assumedBy,
        description: `podless grant ${name} (${config.instanceId})`,
      }));
    const role = github
      ? newRole(gitHubJobs(provider, github))
      : // The policy's name must be this installation's own, or two of them would overwrite each other's on one role.
        Role.fromRoleArn(scope, "Existing", arn, { defaultPolicyName: `podless-${config.instanceId}-${name}` });
    const account = arn.split(":")[4];
    // An HTTP API has no resource policy, so it can be called only from its own account.
    const caller = (): IRole =>
      isOtherAccount(podless, account)
        ? newRole(new AccountPrincipal(account).withConditions({ ArnEquals: { "aws:PrincipalArn": arn } }))
        : role;

    const runs = { cluster, namespace, kind };
    const uses = {
      read: () => podless.grantRead(caller(), runs),
      start: () => podless.grantStart(caller(), runs),
      stop: () => podless.grantStop(caller(), runs),
      admin: () => podless.grantAdmin(caller()),
      putChanges: () => podless.grantPutChanges(role),
    };
    for (const use of new Set(allow)) within(["grants", index], uses[use]);
  }
  return made;
}

/** An account that is known only at deployment is taken to be the stack's own. */
export function isOtherAccount(scope: Construct, account: string | undefined): boolean {
  const own = Stack.of(scope).account;
  return account !== undefined && !Token.isUnresolved(account) && !Token.isUnresolved(own) && account !== own;
}

function gitHubJobs(provider: string, jobs: NonNullable<GrantConfig["github"]>): IPrincipal {
  const { repository, branch, tag, environment, pullRequests } = jobs;
  // A repository that was made since July 2026 has the ids of its owner and of itself in the subject.
  const repositories = [repository, `${repository.replace("/", "@*/")}@*`];
  const endings = [
    branch && `ref:refs/heads/${branch}`,
    tag && `ref:refs/tags/${tag}`,
    environment && `environment:${environment}`,
    pullRequests && "pull_request",
  ].filter((ending) => typeof ending === "string");
  return new WebIdentityPrincipal(provider, {
    StringEquals: { [`${GITHUB}:aud`]: AUDIENCE },
    StringLike: {
      [`${GITHUB}:sub`]: repositories.flatMap((name) => endings.map((ending) => `repo:${name}:${ending}`)),
    },
  });
}
