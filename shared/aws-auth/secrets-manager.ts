import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { messageOf } from "../base/errors.ts";

/** A secret's text, whether it was stored as text or as a file's bytes. */
export async function readAwsSecret(secretId: string, signal: AbortSignal): Promise<string> {
  const client = new SecretsManagerClient();
  try {
    const secret = await client.send(new GetSecretValueCommand({ SecretId: secretId }), { abortSignal: signal });
    return secret.SecretString ?? Buffer.from(secret.SecretBinary ?? []).toString();
  } catch (error) {
    throw new Error(`cannot read the secret "${secretId}": ${messageOf(error)}`, { cause: error });
  } finally {
    client.destroy();
  }
}
