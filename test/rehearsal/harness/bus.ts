import type { Iam } from "./iam.ts";
import type { Queues } from "./queues.ts";
import { callMoto, type Harness } from "./harness.ts";
import type { Resource } from "./template.ts";

interface BusEvent {
  source: string;
  "detail-type": string;
  detail: any;
}

export type Bus = Awaited<ReturnType<typeof createBus>>;

/**
 * The template's buses and rules. moto matches events against each rule's pattern, into one queue that is read here:
 * so the target's own policy can be asked, and the message can wait by the rehearsal's clock.
 */
export async function createBus(harness: Harness, iam: Iam, queues: Queues) {
  const events: BusEvent[] = [];
  const taps: { url: string; take: (event: BusEvent) => void }[] = [];
  const eventBridge = (action: string, input: object) => callMoto(harness, "events", `AWSEvents.${action}`, input);
  const sqs = (action: string, input: object) => callMoto(harness, "sqs", `AmazonSQS.${action}`, input);

  async function tap(EventBusName: string, Name: string, pattern: object, take: (event: BusEvent) => void) {
    const { QueueUrl } = await sqs("CreateQueue", { QueueName: Name });
    const Arn = `arn:aws:sqs:${harness.moto.region}:${harness.moto.account}:${Name}`;
    await eventBridge("PutRule", { EventBusName, Name, EventPattern: JSON.stringify(pattern) });
    await eventBridge("PutTargets", { EventBusName, Rule: Name, Targets: [{ Id: "tap", Arn }] });
    taps.push({ url: QueueUrl, take });
  }

  function deliver(rule: Resource, event: BusEvent) {
    for (const target of rule.properties.Targets ?? []) {
      const context = { "aws:SourceArn": rule.arn, "aws:SourceAccount": rule.account };
      const access = { action: "sqs:SendMessage", resource: target.Arn, context };
      if (iam.allows({ service: "events.amazonaws.com" }, access)) queues.send(target.Arn, inputOf(target, event));
      else harness.report(`The rule ${rule.logicalId} may not sqs:SendMessage on ${target.Arn}.`);
    }
  }

  for (const { name, logicalId, account } of harness.resources("Events::EventBus")) {
    await eventBridge("CreateEventBus", { Name: name });
    await tap(name, `all-of-${logicalId}`.slice(0, 64), { account: [account] }, (event) => events.push(event));
  }
  for (const rule of harness.resources("Events::Rule").filter(({ properties }) => properties.State !== "DISABLED")) {
    const { EventBusName = "default", EventPattern } = rule.properties;
    await tap(EventBusName, rule.name, EventPattern, (event) => deliver(rule, event));
  }

  return {
    /** All that reached a bus of the stack. */
    events,
    /** To follow each PutEvents. */
    async route() {
      for (const { url: QueueUrl, take } of taps) {
        const { Messages = [] } = await sqs("ReceiveMessage", {
          QueueUrl,
          MaxNumberOfMessages: 10,
          VisibilityTimeout: 43_200,
        });
        for (const { Body } of Messages) take(JSON.parse(Body));
      }
    },
  };
}

function inputOf({ Input, InputPath, InputTransformer }: any, event: BusEvent): string {
  const at = (path: string) =>
    path
      .split(".")
      .slice(1)
      .reduce((value: any, key) => value?.[key], event);
  if (!InputTransformer) return Input ?? JSON.stringify(at(InputPath ?? "$"));
  // A string goes in as it is, with no quotes and no escaping. That is EventBridge's own trap.
  return InputTransformer.InputTemplate.replace(/<([\w-]+)>/g, (_: string, name: string) => {
    const value = at(InputTransformer.InputPathsMap[name]) ?? "";
    return typeof value === "string" ? value : JSON.stringify(value);
  });
}
