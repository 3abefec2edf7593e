import type { AwsCredentialIdentity } from "@smithy/types";
import { messageOf } from "../base/errors.ts";
import { HOUR, MINUTE, type Instant } from "../base/time.ts";
import type { Destination } from "./destinations.ts";
import { TtlCache } from "../base/cache.ts";
import { HttpError } from "./http.ts";

/** Who to sign as. With neither a profile nor a role, it is whoever the process is. */
interface AwsIdentity {
  readonly region: string;
  readonly profile?: string;
  readonly roleArn?: string;
}

const MARGIN = 5 * MINUTE;

/**
 * The role that a deployed function may sign as, given the entries that list the host. A spec that names no role gets
 * the first entry's, which stands in for the identity that Argo's controller would have had.
 */
export function allowedRole(listed: readonly Destination[], host: string, wanted?: string): string | undefined {
  const entry = listed.find(({ sigv4 }) => sigv4 && (!wanted || sigv4.roleArn === wanted));
  if (entry) return entry.sigv4?.roleArn;
  const role = wanted ? ` with "sigv4: {roleArn: ${wanted}}"` : "";
  throw new HttpError(`requests to ${host} are not signed unless the configuration lists it under egress${role}`);
}

/** Credentials for each identity, kept while they last. The SDK is loaded by the first call. */
export class AwsIdentities {
  readonly #kept: TtlCache<AwsCredentialIdentity>;
  readonly #clock: () => Instant;

  constructor(clock: () => Instant) {
    this.#kept = new TtlCache(clock);
    this.#clock = clock;
  }

  async credentials(identity: AwsIdentity, signal: AbortSignal): Promise<AwsCredentialIdentity> {
    const key = JSON.stringify(identity);
    const kept = this.#kept.get(key);
    if (kept) return kept;
    try {
      const credentials = await credentialsOf(identity, signal);
      const lasts = credentials.expiration ? credentials.expiration.getTime() - this.#clock() : HOUR;
      this.#kept.set(key, credentials, lasts - MARGIN);
      return credentials;
    } catch (error) {
      throw new HttpError(
        `no AWS credentials${identity.roleArn ? ` for ${identity.roleArn}` : ""}: ${messageOf(error)}`,
      );
    }
  }
}

async function credentialsOf(
  { region, profile, roleArn }: AwsIdentity,
  signal: AbortSignal,
): Promise<AwsCredentialIdentity> {
  const { ambientCredentials } = await import("../aws-auth/credentials.ts");
  const own = ambientCredentials({ profile: profile || undefined });
  if (!roleArn) return own();
  const { assumeRole } = await import("../aws-auth/assume-role.ts");
  return assumeRole({ region, credentials: own }, roleArn, "podless", signal);
}
