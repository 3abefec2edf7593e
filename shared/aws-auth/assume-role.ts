import { AssumeRoleCommand, STSClient, type STSClientConfig } from "@aws-sdk/client-sts";
import type { AwsCredentialIdentity } from "@smithy/types";

export async function assumeRole(
  client: STSClientConfig,
  arn: string,
  sessionName: string,
  abortSignal: AbortSignal,
): Promise<AwsCredentialIdentity> {
  const sts = new STSClient(client);
  try {
    const command = new AssumeRoleCommand({ RoleArn: arn, RoleSessionName: sessionName });
    const { Credentials } = await sts.send(command, { abortSignal });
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
