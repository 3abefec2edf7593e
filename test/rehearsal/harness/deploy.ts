import { loopbackCertificate } from "../../lab/certificates.ts";
import { type Received, type Reply, startHttpServer } from "../../lab/http-server.ts";
import type { Moto } from "../../lab/moto.ts";
import { awsProxy } from "./aws-proxy.ts";
import { createBus } from "./bus.ts";
import { type ApiServers, createEks } from "./eks.ts";
import { httpApi } from "./http-api.ts";
import { createIam } from "./iam.ts";
import { lambdaFunction } from "./lambda.ts";
import { createQueues } from "./queues.ts";
import { createScheduler } from "./scheduler.ts";
import type { Harness } from "./harness.ts";
import { createStorage, ensureQueues } from "./storage.ts";
import type { Assembly } from "./synthesize.ts";
import { resolveStack } from "./template.ts";
import { createTimeline } from "./timeline.ts";

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** Does for an assembly what `cdk deploy --all` would. */
export async function deploy(assembly: Assembly, moto: Moto, apiServers?: ApiServers, patience?: number) {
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
    const resolved = ({ stacks }: Assembly) =>
      stacks.flatMap((stack) => resolveStack(stack, { aws: aws.url, api: api.url }));
    let all = resolved(assembly);
    const harness: Harness = {
      resources: (type) => all.filter((each) => each.type === `AWS::${type}`),
      timeline,
      moto,
      patience,
      report,
    };
    const iam = createIam(harness);
    const functionsOf = ({ asset }: Assembly) =>
      harness
        .resources("Lambda::Function")
        .map((resource) =>
          lambdaFunction(harness, iam, resource, { awsUrl: aws.url, caFile: certificate.caFile, asset }),
        );
    const functions = functionsOf(assembly);
    const queues = createQueues(harness, iam, functions);
    const scheduler = createScheduler(harness, iam, queues);
    const eks = createEks(harness, iam, apiServers);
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
      account: proxy.account,
      /**
       * Updates the functions, the policies and the routes in place, while messages and schedules go on waiting.
       * New queues are added. The rules and the crons stay as they were first deployed.
       */
      async update(next: Assembly) {
        await timeline.settle();
        all = resolved(next);
        const stopping = functionsOf(next).map((updated) => {
          const running = functions.find(({ name }) => name === updated.name);
          if (!running) throw new Error(`The rehearsal cannot add the ${updated.name} function to a running stack.`);
          const stopped = running.stop();
          Object.assign(running, updated);
          return stopped;
        });
        answers.api = httpApi(harness, iam, functions);
        queues.addNew();
        await Promise.all([...stopping, ensureQueues(harness)]);
      },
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
