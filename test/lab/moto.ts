import { start } from "./child.ts";
import { scratchFolder } from "./folders.ts";
import { freePort } from "./ports.ts";
import { programPath } from "./programs.ts";

export type Moto = Awaited<ReturnType<typeof startMoto>>;

/** moto, which imitates AWS's APIs, on loopback. It checks no signature and no right. */
export async function startMoto({ account = "123456789012", region = "eu-west-1" } = {}) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const server = start(await programPath("moto"), ["--host", "127.0.0.1", "--port", String(port)], {
    env: {
      PATH: process.env.PATH,
      HOME: scratchFolder("home"),
      MOTO_ACCOUNT_ID: account,
      AWS_EC2_METADATA_DISABLED: "true",
    },
  });
  await server.printed(/Running on/);
  const credentials = { accessKeyId: "testing", secretAccessKey: "testing" };
  return {
    url,
    account,
    region,
    /** For any SDK client, as in `new SQSClient(moto.clientConfig)`. */
    clientConfig: { endpoint: url, region, credentials },
    /** The same, for a child process. */
    env: {
      AWS_ENDPOINT_URL: url,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: "true",
    },
    /** Has the traceback of any request that it answered with 500. */
    log: () => server.output.stderr,
    /** Forgets all that was made in it. */
    reset: async () => {
      await fetch(`${url}/moto-api/reset`, { method: "POST" });
    },
    stop: () => server.stop(),
  };
}
