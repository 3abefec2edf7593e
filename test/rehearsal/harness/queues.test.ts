import { describe, expect, it } from "vitest";
import { createQueues } from "./queues.ts";
import { createTimeline } from "./timeline.ts";

const QUEUE = "arn:aws:sqs:eu-west-1:111111111111:queue";
const MINUTE = 60_000;

/** A queue that hides a message for ten minutes and gives up after three tries, and a function that answers so. */
function mapped(respond: (records: any[]) => object | undefined, mapping: object = {}) {
  const problems: unknown[] = [];
  const batches: string[][] = [];
  const timeline = createTimeline((error) => problems.push(error));
  const resources: Record<string, object[]> = {
    "SQS::Queue": [{ arn: QUEUE, properties: { VisibilityTimeout: 600, RedrivePolicy: { maxReceiveCount: 3 } } }],
    "Lambda::EventSourceMapping": [
      {
        properties: {
          EventSourceArn: QUEUE,
          BatchSize: 2,
          FunctionResponseTypes: ["ReportBatchItemFailures"],
          ...mapping,
        },
      },
    ],
  };
  const consumer: any = {
    resource: { properties: {} },
    isCalled: () => true,
    async invoke({ Records }: any) {
      batches.push(Records.map(({ body, attributes }: any) => `${body}${attributes.ApproximateReceiveCount}`));
      const result = respond(Records);
      return result && { result };
    },
  };
  const harness: any = {
    resources: (type: string) => resources[type],
    timeline,
    report: (each: string) => problems.push(each),
  };
  const queues = createQueues(harness, { allows: () => true } as any, [consumer]);
  const send = (bodies: string[], delay = 0) => bodies.forEach((body) => queues.send(QUEUE, body, delay));
  return { problems, batches, send, skip: (ms: number) => timeline.skipTo(timeline.now() + ms) };
}

const failing = (body: string) => (records: any[]) => ({
  batchItemFailures: records
    .filter((each) => each.body === body)
    .map(({ messageId }) => ({ itemIdentifier: messageId })),
});

describe("the rehearsal's queues", () => {
  it("hold a message for its delay", async () => {
    const { send, skip, batches } = mapped(() => ({}));
    send(["a"], 900);
    await skip(14 * MINUTE);
    expect(batches).toEqual([]);
    await skip(MINUTE);
    expect(batches).toEqual([["a1"]]);
  });

  it("deliver again only what failed, until it is a dead letter", async () => {
    const { send, skip, batches, problems } = mapped(failing("b"));
    send(["a", "b", "c"]);
    await skip(60 * MINUTE);
    expect(batches).toEqual([["a1", "b1"], ["c1"], ["b2"], ["b3"]]);
    expect(problems).toEqual([expect.stringMatching(/dead-letter queue.*: b$/)]);
  });

  it("lose a partial failure where the mapping does not ask for them", async () => {
    const { send, skip, batches } = mapped(failing("b"), { FunctionResponseTypes: undefined });
    send(["a", "b"]);
    await skip(60 * MINUTE);
    expect(batches).toEqual([["a1", "b1"]]);
  });

  it.each([
    ["dies", () => undefined],
    ["names a message that it was not given", () => ({ batchItemFailures: [{ itemIdentifier: "other" }] })],
  ])("deliver the whole batch again when the function %s", async (_, respond) => {
    const { send, skip, batches } = mapped(respond);
    send(["a", "b"]);
    await skip(11 * MINUTE);
    expect(batches.flat()).toEqual(["a1", "b1", "a2", "b2"]);
  });
});
