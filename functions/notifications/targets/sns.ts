import { PublishCommand, SNSClient, SNSServiceException, type PublishCommandInput } from "@aws-sdk/client-sns";
import { digest } from "../../../shared/base/digest.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { withTimeout } from "../../../shared/base/timeout.ts";
import type { Target } from "../../../shared/config/notifications.ts";
import { checkName } from "../rules/match.ts";
import { textOf } from "../rules/notice.ts";
import { DeliveryError, type Outgoing, type Receipt, type TargetContext } from "./target.ts";

const TIMEOUT = 10 * SECOND;
/** SNS wants fewer than 100. */
const MAX_SUBJECT_CHARS = 99;

export async function sendToSns(
  { topic }: NonNullable<Target["sns"]>,
  outgoing: Outgoing,
  { signal }: TargetContext,
): Promise<Receipt> {
  // The run retries, and the SDK's own retries could only add duplicates.
  const client = new SNSClient({ region: topic.split(":")[3], maxAttempts: 1 });
  const command = new PublishCommand(inputOf(topic, outgoing));
  try {
    await withTimeout(TIMEOUT, (abortSignal) => client.send(command, { abortSignal }), signal);
    return { message: "SNS accepted the message" };
  } catch (error) {
    if (!(error instanceof SNSServiceException)) throw error;
    const permanent = error.$fault === "client" && !/throttl/i.test(error.name);
    throw new DeliveryError(`SNS answered ${error.name}: ${error.message}`, { permanent });
  } finally {
    client.destroy();
  }
}

/** Email and SMS get the text, and every other kind of subscriber the event. */
function inputOf(topic: string, { id, event, news, notice }: Outgoing): PublishCommandInput {
  const text = textOf(notice);
  const { cluster, namespace, kind, verdict: phase } = news ?? {};
  const attributes = Object.entries({ cluster, namespace, kind, phase }).flatMap(([name, value]) =>
    value ? [[name, { DataType: "String", StringValue: value }] as const] : [],
  );
  const common = {
    TopicArn: topic,
    Subject: notice.title.replace(/[^ -~]/g, "?").slice(0, MAX_SUBJECT_CHARS),
    MessageAttributes: Object.fromEntries(attributes),
  };
  const json = JSON.stringify(event);
  if (topic.endsWith(".fifo"))
    return {
      ...common,
      Message: json,
      MessageDeduplicationId: id,
      MessageGroupId: digest([news ? checkName(news) : id]),
    };
  return { ...common, MessageStructure: "json", Message: JSON.stringify({ default: json, email: text, sms: text }) };
}
