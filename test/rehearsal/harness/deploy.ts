import { loopbackCertificate } from "../../lab/certificates.ts";
import { type Received, type Reply, startHttpServer } from "../../lab/http-server.ts";
import type { Moto } from "../../lab/moto.ts";
import { awsProxy } from "./aws-proxy.ts";
import { createBus } from "./bus.ts";
import { createEks } from "./eks.ts";
import { httpApi } from "./http-api.ts";
import { createIam } from "./iam.ts";
import { lambdaFunction } from "./lambda.ts";
import { createQueues } from "./queues.ts";
import { createScheduler } from "./scheduler.ts";
import type { Harness } from "./harness.ts";
import { createStorage } from "./storage.ts";
import type { Assembly } from "./synthesize.ts";
import { resolveStack } from "./template.ts";
import { createTimeline } from "./timeline.ts";

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** Does for an assembly what `cdk deploy --all` would. `apiServer` is what its EKS clusters turn out to be. */
export async function deploy(assembly: Assembly, moto: Moto, apiServer?: { url: string; ca: string }) {
  const problems: string[] = [];
  const report = (problem: string) => void problems.push(problem);
  const timeline = createTimeline((error) => report(error instanceof Error ? String(error.stack) : String(error)));

  // The templates need these two addresses, and what answers there needs the templates.
  const answers: Partial<Record<"aws" | "api", (request: Received) => Promise<Reply>>> = {};
  const certificate = await loopbackCertificate();
  const aws = await startHttpServer((request) => answers.aws?.(request));
  const api = await startHttpServer((request) => answers.api?.(request), { tls: certificate });
  const stopServers = () => Promise.all([aws.stop(), api.stop()]);

  try {
    const all = assembly.stacks.flatMap((stack) => resolveStack(stack, { aws: aws.url, api: api.url }));
    const harness: Harness = {
      resources: (type) => all.filter((each) => each.type === `AWS::${type}`),
      timeline,
      moto,
      report,
    };
    const iam = createIam(harness);
    const functions = harness
      .resources("Lambda::Function")
      .map((resource) => lambdaFunction(harness, iam, resource, { awsUrl: aws.url, asset: assembly.asset }));
    const queues = createQueues(harness, iam, functions);
    const scheduler = createScheduler(harness, iam, queues);
    const eks = createEks(harness, iam, apiServer);
    await createStorage(harness);
    const bus = await createBus(harness, iam, queues);
    const proxy = awsProxy(harness, { iam, queues, scheduler, bus, eks });
    answers.aws = (request) => proxy.answer(request);
    answers.api = httpApi(harness, iam, functions);

    return {
      ...{ harness, iam, functions, queues, scheduler, eks, problems, certificate },
      awsUrl: aws.url,
      apiUrl: api.url,
      events: bus.events,
      calls: proxy.calls,
      async stop() {
        await timeline.stop();
        await Promise.all([stopServers(), ...functions.map((each) => each.stop())]);
      },
    };
  } catch (error) {
    await stopServers();
    throw error;
  }
}
