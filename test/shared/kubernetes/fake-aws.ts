import { vi } from "vitest";
import { startHttpServer } from "../../lab/http-server.ts";

export const ROLE_KEYS = { accessKey: "ASIAROLE", secret: "role/secret+key", sessionToken: "session/token+with=signs" };

/** STS, EKS and Secrets Manager on loopback, as far as credentials need them. Every SDK client is pointed at it. */
export async function startFakeAws() {
  const state = {
    secrets: new Map<string, string>(),
    cluster: undefined as object | undefined,
    trusted: true,
    calls: [] as { call: string; accessKey?: string; region?: string }[],
  };
  const server = await startHttpServer(({ url, headers, body }) => {
    const [, accessKey, region, service] =
      /Credential=(\w+)\/\d+\/([\w-]+)\/(\w+)/.exec(headers.authorization ?? "") ?? [];
    const note = (what: unknown) => state.calls.push({ call: `${service} ${what}`, accessKey, region });
    const missing = { status: 400, json: { __type: "ResourceNotFoundException", message: "not found" } };
    if (service === "eks") return (note(url.pathname), state.cluster ? { json: { cluster: state.cluster } } : missing);
    if (service === "secretsmanager") {
      const { SecretId } = JSON.parse(body);
      return (
        note(SecretId),
        state.secrets.has(SecretId) ? { json: { SecretString: state.secrets.get(SecretId) } } : missing
      );
    }
    note(new URLSearchParams(body).get("RoleArn"));
    if (!state.trusted)
      return {
        status: 403,
        body: "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not authorized</Message></Error></ErrorResponse>",
      };
    return {
      body: `<AssumeRoleResponse><AssumeRoleResult><Credentials>
        <AccessKeyId>${ROLE_KEYS.accessKey}</AccessKeyId><SecretAccessKey>${ROLE_KEYS.secret}</SecretAccessKey>
        <SessionToken>${ROLE_KEYS.sessionToken}</SessionToken>
        <Expiration>${new Date(Date.now() + 3_600_000).toISOString()}</Expiration>
      </Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    };
  });
  const env = {
    AWS_ENDPOINT_URL: server.url,
    AWS_REGION: "eu-west-1",
    AWS_ACCESS_KEY_ID: "AKIAOWN",
    AWS_SECRET_ACCESS_KEY: "own-secret",
    AWS_SESSION_TOKEN: undefined,
    AWS_PROFILE: undefined,
    PODLESS_ACCOUNT: "111111111111",
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return Object.assign(state, { env, stop: () => server.stop().finally(vi.unstubAllEnvs) });
}

export type FakeAws = Awaited<ReturnType<typeof startFakeAws>>;
