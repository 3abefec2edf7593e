import { eachOnce } from "../lab/events.ts";
import type { Need } from "../lab/programs.ts";
import { applyWebhooks } from "./harness/clusters.ts";
import type { Deployment } from "./harness/deploy.ts";
import { createOperator } from "./harness/operator.ts";
import { scanTables } from "./harness/storage.ts";
import type { Stack } from "./harness/template.ts";
import { openTestbed, type RehearsalOptions, type Testbed } from "./harness/testbed.ts";
import { waiting } from "./harness/waiting.ts";

/** For `describe.skipIf(lacks(...REHEARSAL))`. */
export const REHEARSAL: Need[] = ["moto", "node24", "kubernetes"];

export type Rehearsal = ReturnType<typeof controls> & {
  /**
   * Starts over with an empty AWS account and edited templates, to see a test fail without some part of them.
   * The cluster stays as it is. Use only the rehearsal that this gives from then on.
   */
  redeploy: (edit?: (stack: Stack) => void) => Promise<Rehearsal>;
};

/** Synthesizes the stacks for a configuration, and runs them on loopback. See docs/internals/testing.md. */
export async function startRehearsal(options: RehearsalOptions): Promise<Rehearsal> {
  const testbed = await openTestbed(options);
  async function rehearse(edit?: (stack: Stack) => void): Promise<Rehearsal> {
    const rehearsal = controls(testbed, await testbed.deploy(edit));
    return Object.assign(rehearsal, {
      async redeploy(next?: (stack: Stack) => void) {
        await rehearsal.settle();
        failOn(await rehearsal.takeProblems());
        return rehearse(next);
      },
    });
  }
  return rehearse();
}

function controls(testbed: Testbed, deployment: Deployment) {
  const { harness, functions, scheduler, queues } = deployment;
  const { timeline } = harness;
  const operator = createOperator(deployment);
  const takeProblems = async () => [...deployment.problems.splice(0), ...(await testbed.refusals())];

  function named(name: string) {
    const found = functions.find((each) => each.name === name);
    if (found) return found;
    throw new Error(`The stack has no ${name} function, only ${functions.map((each) => each.name).join(", ")}.`);
  }

  function cluster() {
    if (testbed.kube) return testbed.kube;
    throw new Error("This rehearsal was started without `kubernetes`.");
  }

  return {
    ...operator,
    ...waiting(deployment, takeProblems),
    url: deployment.apiUrl,
    configFile: testbed.configFile,
    /** The CA of `url`. */
    caFile: deployment.certificate.caFile,
    moto: harness.moto,
    /** The account's quotas, to change. */
    account: deployment.account,
    /** The templates as they were synthesized. */
    stacks: testbed.stacks,
    update: deployment.update,
    /** EKS's judgement of a bearer token. */
    authenticate: deployment.eks.authenticate,
    /** Credentials for a role of the templates, as whoever may assume it would get them. */
    credentialsFor: (roleArn: string) =>
      deployment.iam.issue({ roleArn, sessionName: "test", expiresAt: Infinity }).credentials,
    get kube() {
      return cluster();
    },
    /** The templates' resources, resolved, as in `resources("Events::EventBus")`. */
    resources: harness.resources,
    /** From here on the API server calls the webhooks. Until then, only a tick finds a change. */
    installWebhooks: (name: string) => applyWebhooks(cluster(), deployment, operator, name, testbed.configFile),

    /** The functions' time. */
    now: timeline.now,
    /** Waits until no function is running and no message is due. */
    settle: timeline.settle,
    /** Moves the functions' clock on, and does all that falls due on the way. */
    skip: (ms: number) => timeline.skipTo(timeline.now() + ms),
    /** Fires the template's cron for one function or all, as for the present minute, and waits for what follows. */
    async tick(name?: string) {
      scheduler.tick(name === undefined ? undefined : queues.arnFor(named(name)));
      await timeline.settle();
    },
    /** From here on the crons fire by themselves. */
    startCrons: () => scheduler.startCrons(),
    /** Starts an environment ahead of need, for a caller with a short deadline. */
    warm: (name: string) => named(name).warm(),

    /** What has reached the bus, each once: all, or those of one detail type. */
    events: (type?: string) =>
      eachOnce(deployment.events).filter((event) => type === undefined || event["detail-type"] === type),
    /** The functions' calls to AWS, in order: all, or those of one action such as "sqs:SendMessage". */
    calls: (action?: string) => deployment.calls.filter((call) => action === undefined || call.action === action),
    /** Their writes to the table, but for the heartbeat that each tick leaves. */
    writes: () =>
      deployment.calls.filter(
        ({ action, input }) => action === "dynamodb:PutItem" && !input.Item.pk.S.startsWith("record#heartbeat#"),
      ),
    logs: (name?: string) => (name === undefined ? functions : [named(name)]).map((each) => each.logs()).join(""),
    items: () => scanTables(harness),
    /** What would have gone wrong on AWS, and what RBAC refused. A test that expects one takes it. */
    takeProblems,

    /** Fails if any problem is left. */
    async stop() {
      await deployment.stop();
      failOn(await takeProblems().finally(testbed.close));
    },
  };
}

function failOn(problems: string[]) {
  if (problems.length > 0) throw new Error(`The rehearsal had problems:\n${problems.join("\n")}`);
}
