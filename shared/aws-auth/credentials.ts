import { STSClient } from "@aws-sdk/client-sts";

export { defaultProvider as ambientCredentials } from "@aws-sdk/credential-provider-node";

/** The Region of the environment or the profile, as any SDK client would find it. */
export function ambientRegion(): Promise<string> {
  return new STSClient().config.region();
}
