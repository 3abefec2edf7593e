import { randomBytes } from "node:crypto";
import { type Access, accountOf, decide, type Principal } from "./policy.ts";
import { type SignedRequest, signatureOf } from "./signature.ts";
import type { Harness } from "./harness.ts";

/** One set of credentials. */
export interface Session {
  /** The function that holds it, however many roles it has assumed since. Absent for the test's own. */
  functionName?: string;
  roleArn: string;
  sessionName: string;
  expiresAt: number;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken: string };
}

export type Iam = ReturnType<typeof createIam>;

export function assumedRoleArn({ roleArn, sessionName }: Session): string {
  return `arn:aws:sts::${accountOf(roleArn)}:assumed-role/${roleArn.split("/").at(-1)}/${sessionName}`;
}

/** The templates' roles and policies, and the credentials that have been handed out. */
export function createIam({ resources, timeline }: Harness) {
  const sessions = new Map<string, Session>();
  const roleOf = (arn: string) => resources("IAM::Role").find((role) => role.arn === arn);

  function identityStatements(roleArn: string): any[] {
    const role = roleOf(roleArn);
    if (!role) return [];
    const attached = [...resources("IAM::Policy"), ...resources("IAM::ManagedPolicy")]
      .filter(({ account }) => account === role.account)
      .filter(
        ({ name, properties }) =>
          properties.Roles?.includes(role.name) || role.properties.ManagedPolicyArns?.includes(name),
      )
      .map(({ properties }) => properties);
    return [...(role.properties.Policies ?? []), ...attached].flatMap((policy) => policy.PolicyDocument.Statement);
  }

  function resourceStatements(arn: string): any[] {
    const queue = resources("SQS::Queue").find((each) => each.arn === arn);
    const policies = resources("SQS::QueuePolicy").filter(({ properties }) =>
      properties.Queues.some((url: string) => url.endsWith(`/${queue?.name}`)),
    );
    return (
      roleOf(arn)?.properties.AssumeRolePolicyDocument.Statement ??
      policies.flatMap(({ properties }) => properties.PolicyDocument.Statement)
    );
  }

  function allows(principal: Principal, wanted: Access): boolean {
    const arn = "arn" in principal ? principal.arn : undefined;
    const owner = accountOf(wanted.resource);
    const global = {
      // On AWS every one of these calls goes over TLS.
      "aws:SecureTransport": "true",
      "aws:PrincipalArn": arn,
      "aws:PrincipalAccount": arn && accountOf(arn),
      "aws:ResourceAccount": owner,
    };
    const access = { ...wanted, context: { ...global, ...wanted.context } };
    const byResource = decide(resourceStatements(access.resource), principal, access);
    if (arn === undefined) return byResource === "Allow";
    const needsBoth = access.action === "sts:AssumeRole" || (owner !== "" && owner !== accountOf(arn));
    const byIdentity = decide(identityStatements(arn), principal, access);
    return byIdentity === "Allow" && (needsBoth ? byResource === "Allow" : byResource !== "Deny");
  }

  return {
    allows,

    issue(holder: Omit<Session, "credentials">): Session {
      const random = (bytes: number) => randomBytes(bytes).toString("hex");
      const accessKeyId = `REHEARSAL${random(6).toUpperCase()}`;
      // About as long as a real one, and with the signs that need escaping in a URL.
      const sessionToken = `${randomBytes(600).toString("base64")}+/=`;
      const session = { ...holder, credentials: { accessKeyId, secretAccessKey: random(20), sessionToken } };
      sessions.set(accessKeyId, session);
      return session;
    },

    /** Who signed a request, if the signature is true and the credentials are alive. */
    signerOf(request: SignedRequest) {
      const signature = signatureOf(request);
      const session = sessions.get(signature?.accessKeyId ?? "");
      if (!signature || !session || session.expiresAt <= timeline.now()) return undefined;
      const { secretAccessKey, sessionToken } = session.credentials;
      const isTrue = signature.madeWith(secretAccessKey) && signature.sessionToken === sessionToken;
      return isTrue ? { session, signature } : undefined;
    },
  };
}
