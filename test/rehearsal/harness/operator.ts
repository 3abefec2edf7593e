import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import { Agent, fetch } from "undici";
import type { ChildOptions } from "../../lab/child.ts";
import { startCli } from "../../lab/cli.ts";
import type { Deployment } from "./deploy.ts";
import { HOME } from "./synthesize.ts";

export type Operator = ReturnType<typeof createOperator>;

/** The person whom a test plays: an administrator of the stack's account, with an SDK, an HTTP client and the CLI. */
export function createOperator({ iam, apiUrl, awsUrl, certificate, problems }: Deployment) {
  const { account, region } = HOME;
  const roleArn = `arn:aws:iam::${account}:role/operator`;
  const { credentials } = iam.issue({ roleArn, sessionName: "test", expiresAt: Infinity });
  const signer = new SignatureV4({ service: "execute-api", region, credentials, sha256: Sha256 });
  const dispatcher = new Agent({ connect: { ca: certificate.ca } });
  const env = {
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_SESSION_TOKEN: credentials.sessionToken,
    AWS_ENDPOINT_URL: awsUrl,
    NODE_EXTRA_CA_CERTS: certificate.caFile,
  };

  async function request(
    method: string,
    path: string,
    json?: unknown,
    options: { headers?: object; signed?: boolean } = {},
  ) {
    const url = new URL(apiUrl + path);
    const body = json === undefined ? undefined : JSON.stringify(json);
    const plain = { host: url.host, "content-type": "application/json", ...options.headers };
    const target = {
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
    };
    const { headers } =
      options.signed === false ? { headers: plain } : await signer.sign({ ...target, method, headers: plain, body });
    const reply = await fetch(url, { method, headers, body, dispatcher });
    return { status: reply.status, body: (await reply.json()) as any };
  }

  async function succeed(method: string, path: string, json?: unknown) {
    const { status, body } = await request(method, path, json);
    if (status >= 300)
      throw new Error([`${method} ${path} gave ${status}: ${JSON.stringify(body)}`, ...problems].join("\n"));
    return body;
  }

  const cli = (args: readonly string[], options: ChildOptions = {}) =>
    startCli([...args, "--url", apiUrl], { ...options, env: { ...env, ...options.env } });

  return {
    /** For any SDK client. Its calls take effect in the rehearsal, and no policy limits them. */
    clientConfig: { endpoint: awsUrl, region, credentials },
    /** Any call to the HTTP API. */
    request,
    /** Posts a manifest to `place`, which is `cluster/namespace`, and gives the run's id. */
    start: async (place: string, manifest: { kind: string } & Record<string, unknown>): Promise<string> =>
      (await succeed("POST", `/v1/runs/${place}/${manifest.kind}`, manifest)).id,
    get: (id: string): Promise<any> => succeed("GET", `/v1/runs/${id}`),
    /** The built CLI, with `--url` and credentials. */
    startCli: cli,
    runCli: (args: readonly string[], options?: ChildOptions) => cli(args, options).exited,
  };
}
