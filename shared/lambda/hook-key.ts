import { variable, type Variables } from "./environment.ts";
import { MINUTE, SECOND, type Instant } from "../base/time.ts";
import type { HookKey } from "../server/hook-token.ts";

/** How long a replaced key may still be accepted. */
const KEEP_MS = 5 * MINUTE;
const RETRY_MS = 30 * SECOND;
const READ_TIMEOUT_MS = 3 * SECOND;
const MIN_KEY_CHARS = 32;

/** Reads the stack's secret and caches it for a fixed time, so that wrong tokens cannot run up calls to AWS. */
export function deployedHookKey(env: Variables): HookKey {
  const secretId = variable(env, "PODLESS_HOOK_KEY");
  let held: { readonly key: string; readonly until: Instant } | undefined;
  return async () => {
    if (held && Date.now() < held.until) return held.key;
    try {
      const { readAwsSecret } = await import("../aws-auth/secrets-manager.ts");
      const key = await readAwsSecret(secretId, AbortSignal.timeout(READ_TIMEOUT_MS));
      if (key.length < MIN_KEY_CHARS)
        throw new Error(`the webhooks' secret is shorter than ${MIN_KEY_CHARS} characters`);
      held = { key, until: Date.now() + KEEP_MS };
    } catch (error) {
      if (!held) throw error;
      // The cached key stays in use while Secrets Manager is down.
      held = { key: held.key, until: Date.now() + RETRY_MS };
    }
    return held.key;
  };
}
