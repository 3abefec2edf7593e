import { Duration, Validations } from "aws-cdk-lib/core";
import { AnyPrincipal, Effect, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { EventSourceMapping, type IFunction } from "aws-cdk-lib/aws-lambda";
import { Queue, QueueEncryption, type QueueProps } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { allow } from "../allow.ts";

interface InboxProps {
  readonly kind: string;
  readonly target: IFunction;
  readonly role: Role;
  readonly timeoutSeconds: number;
  readonly batchSize?: number;
  readonly slowQueue?: boolean;
  readonly maxConcurrency?: number;
  readonly key?: IKey;
}

/** A reconciler's queue, and where its messages go when they keep failing. */
export class Inbox extends Construct {
  readonly kind: string;
  readonly queue: Queue;
  /** For the steps that wait for a slow host. It has as many instances again. */
  readonly slowQueue?: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string, props: InboxProps) {
    super(scope, id);
    const { kind, target, role, timeoutSeconds, batchSize = 10, slowQueue, maxConcurrency = 20, key } = props;
    this.kind = kind;
    this.deadLetters = guardedQueue(this, "DeadLetters", key, { retentionPeriod: Duration.days(14) });
    const consumedQueue = (prefix: string): Queue => {
      const queue = guardedQueue(this, `${prefix}Queue`, key, {
        // Leaves Lambda time to try a throttled batch again before the messages reappear.
        visibilityTimeout: Duration.seconds(6 * timeoutSeconds),
        deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: 5 },
      });
      allow(role, {
        actions: ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"],
        resources: [queue.queueArn],
      });
      new EventSourceMapping(this, `${prefix}Mapping`, {
        target,
        eventSourceArn: queue.queueArn,
        batchSize,
        reportBatchItemFailures: true,
        // Reserved concurrency would throttle messages into the dead-letter queue, and a new account has none to spare.
        maxConcurrency,
      });
      return queue;
    };
    this.queue = consumedQueue("");
    if (slowQueue) this.slowQueue = consumedQueue("Slow");
  }
}

function guardedQueue(scope: Construct, id: string, key: IKey | undefined, props: QueueProps): Queue {
  const encryption = key ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED;
  const queue = new Queue(scope, id, { ...props, encryption, encryptionMasterKey: key });
  queue.addToResourcePolicy(
    new PolicyStatement({
      effect: Effect.DENY,
      principals: [new AnyPrincipal()],
      actions: ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:ReceiveMessage", "sqs:SendMessage"],
      resources: [queue.queueArn],
      conditions: { Bool: { "aws:SecureTransport": "false" } },
    }),
  );
  Validations.of(queue).acknowledge({
    id: "AwsSolutions-SQS4",
    reason: "Its policy denies each action on messages without TLS. The rule knows only the form with a wildcard.",
  });
  return queue;
}
