import { randomUUID } from "node:crypto";
import { startHttpServer } from "./http-server.ts";
import { writeKubeconfig } from "./kubeconfig.ts";

export interface Identity {
  user: string;
  groups: readonly string[];
}

/** Says whose a bearer token is, or `undefined` to refuse it. */
export type Authenticate = (token: string) => Identity | undefined | Promise<Identity | undefined>;

/** The API server's token webhook. It knows the tokens that it issued, and asks `authenticate` about any other. */
export async function startTokenWebhook(authenticate?: Authenticate) {
  const issued = new Map<string, Identity>();
  const server = await startHttpServer(async ({ body }) => {
    const { apiVersion, kind, spec } = JSON.parse(body);
    const identity = issued.get(spec.token) ?? (await authenticate?.(spec.token));
    const user = identity && { username: identity.user, groups: identity.groups };
    return { json: { apiVersion, kind, status: { authenticated: identity !== undefined, user } } };
  });
  return {
    flags: [
      `--authentication-token-webhook-config-file=${writeKubeconfig(server.url, undefined, {}).file}`,
      "--authentication-token-webhook-version=v1",
      "--authentication-token-webhook-cache-ttl=0s",
    ],
    issue(identity: Identity) {
      const token = `lab-${randomUUID()}`;
      issued.set(token, identity);
      return token;
    },
    revoke: (token: string) => void issued.delete(token),
    stop: () => server.stop(),
  };
}
