import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import type { AwsCredentialIdentity } from "@smithy/types";
import { SECOND } from "../units/time.ts";

const TIMEOUT_MS = 5 * SECOND;

/** With the process's own credentials. */
export async function assumeRole(arn: string, sessionName: string, region?: string): Promise<AwsCredentialIdentity> {
  const sts = new STSClient({ region });
  try {
    const command = new AssumeRoleCommand({ RoleArn: arn, RoleSessionName: sessionName });
    const { Credentials } = await sts.send(command, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!Credentials?.AccessKeyId || !Credentials.SecretAccessKey) throw new Error("STS returned no credentials");
    return {
      accessKeyId: Credentials.AccessKeyId,
      secretAccessKey: Credentials.SecretAccessKey,
      sessionToken: Credentials.SessionToken,
      expiration: Credentials.Expiration,
    };
  } finally {
    sts.destroy();
  }
}
