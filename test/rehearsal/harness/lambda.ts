import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../../../shared/base/errors.ts";
import { type Child, start } from "../../lab/child.ts";
import { scratchFolder } from "../../lab/folders.ts";
import { programPath } from "../../lab/programs.ts";
import type { Iam } from "./iam.ts";
import type { Harness } from "./harness.ts";
import type { Resource } from "./template.ts";

export type LambdaFunction = ReturnType<typeof lambdaFunction>;

interface Surroundings {
  /** Where the SDKs are pointed. */
  awsUrl: string;
  /** The CA of the HTTP API, which on AWS is a public one. */
  caFile: string;
  /** The folder of an asset, by its key in S3. */
  asset: (key: string) => string;
}

/** A function of the template: its own bundle under Node 24, with its environment, layers, role and timeout. */
export function lambdaFunction(
  harness: Harness,
  iam: Iam,
  resource: Resource,
  { awsUrl, caFile, asset }: Surroundings,
) {
  const { timeline, report, patience = 1 } = harness;
  const { Code, Handler, Role, Runtime, Timeout = 3, MemorySize = 128, Layers = [], Environment } = resource.properties;
  if (Runtime !== "nodejs24.x") throw new Error(`The rehearsal has no ${Runtime}, which ${resource.logicalId} wants.`);
  if (!iam.allows({ service: "lambda.amazonaws.com" }, { action: "sts:AssumeRole", resource: Role })) {
    throw new Error(`Lambda may not assume the role of ${resource.logicalId}.`);
  }
  const name = basename(
    harness.resources("IAM::Role").find(({ arn }) => arn === Role)?.properties.Path ?? resource.name,
  );
  const code = asset(Code.S3Key);
  const opt = scratchFolder("opt");
  for (const arn of Layers) {
    const layer = harness.resources("Lambda::LayerVersion").find((each) => each.arn === arn);
    cpSync(asset(layer?.properties.Content.S3Key), opt, { recursive: true });
  }
  const variables = Object.entries<string>(Environment?.Variables ?? {}).map(([key, value]) => [
    key,
    value.replace(/^\/opt\//, `${opt}/`).replace(/^\/var\/task\//, `${code}/`),
  ]);

  const instances: Child[] = [];
  const idle: { child: Child; url: string }[] = [];

  async function coldStart() {
    const { credentials } = iam.issue({
      functionName: name,
      roleArn: Role,
      sessionName: resource.name,
      expiresAt: Infinity,
    });
    const env = {
      ...Object.fromEntries(variables),
      _HANDLER: Handler,
      TZ: ":UTC",
      HOME: opt,
      LAMBDA_TASK_ROOT: code,
      AWS_LAMBDA_FUNCTION_NAME: resource.name,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(MemorySize),
      AWS_REGION: resource.region,
      AWS_DEFAULT_REGION: resource.region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: credentials.sessionToken,
      AWS_ENDPOINT_URL: awsUrl,
      AWS_EC2_METADATA_DISABLED: "true",
      ...(Environment?.Variables?.PODLESS_API_URL && { NODE_EXTRA_CA_CERTS: caFile }),
    };
    const args = [join(import.meta.dirname, "lambda-runtime.ts"), String(timeline.offset()), String(patience)];
    const child = start(await programPath("node24"), args, { cwd: code, env });
    instances.push(child);
    const [, port] = await child.printed(/^INIT_DONE (\d+)$/m);
    return { child, url: `http://127.0.0.1:${port}` };
  }

  async function run(event: object): Promise<{ result?: any; error?: string }> {
    const instance = idle.pop() ?? (await coldStart());
    const timeoutMs = Timeout * 1000;
    const context = { functionName: resource.name, invokedFunctionArn: resource.arn, awsRequestId: randomUUID() };
    const body = JSON.stringify({ event, context, timeoutMs, offset: timeline.offset() });
    instance.child.signal("SIGCONT");
    try {
      const reply = await fetch(instance.url, {
        method: "POST",
        body,
        signal: AbortSignal.timeout(timeoutMs * patience),
      });
      const outcome: any = await reply.json();
      // Lambda freezes an environment between invocations, so work that was not awaited does not get done.
      instance.child.signal("SIGSTOP");
      idle.push(instance);
      return outcome;
    } catch (error) {
      const { stderr } = await instance.child.stop();
      return { error: `it timed out or died (${messageOf((error as Error).cause ?? error)})\n${stderr.slice(-2000)}` };
    }
  }

  return {
    /** As in `functions/`. */
    name,
    resource,
    /** Whether an ARN or a name means this function or an alias of it. */
    isCalled: (target: string) => target.split(":").includes(resource.name),
    /** A failure to start, a timeout or a throw is a problem of the rehearsal, and gives no result. */
    async invoke(event: object): Promise<{ result: any } | undefined> {
      const { result, error } = await timeline.track(
        run(event).catch((cause: unknown) => ({ result: undefined, error: messageOf(cause) })),
      );
      if (error === undefined) return { result };
      report(`The ${name} function failed: ${error}`);
      return undefined;
    },
    /** Starts an environment ahead of need, as provisioned concurrency does. */
    warm: async () => void idle.push(await coldStart()),
    logs: () => instances.map(({ output }) => output.stdout.replace(/^INIT_DONE.*\n/m, "") + output.stderr).join(""),
    /** Ends every environment, so that the next invocation is a cold start. */
    async stop() {
      idle.length = 0;
      await Promise.all(instances.map((child) => child.stop()));
    },
  };
}
