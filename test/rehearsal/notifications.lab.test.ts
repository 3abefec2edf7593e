import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { CreateSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { MINUTE } from "../../shared/base/time.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { lacks } from "../lab/programs.ts";
import { HOME } from "./harness/synthesize.ts";
import { REHEARSAL, startRehearsal, type Rehearsal } from "./rehearsal.ts";

const HOOK = "/services/T000/B000/s3cr3t-path";
const TOPIC = `arn:aws:sns:${HOME.region}:${HOME.account}:verdicts`;

describe.skipIf(lacks(...REHEARSAL))("notifications in the synthesized stack", () => {
  let service: HttpServer;
  let slack: HttpServer;
  let rehearsal: Rehearsal;
  let subscriber: { sqs: SQSClient; QueueUrl?: string };
  let statuses = [500, 500];
  const accepted: any[] = [];

  beforeAll(async () => {
    service = await startHttpServer(() => ({ json: [0.911] }));
    slack = await startHttpServer(({ body }) => {
      const status = statuses.shift() ?? 200;
      if (status === 200) accepted.push(JSON.parse(body));
      return { status, body: status === 404 ? "no_service" : "" };
    });
    const notifications = [
      { name: "releases", slack: { url: { secret: "podless/slack" } } },
      { name: "audit", sns: { topic: TOPIC } },
      { name: "literal", webhook: { url: `${slack.url}/s3cr3t-literal` }, match: { kind: ["Drill"] } },
    ];
    rehearsal = await startRehearsal({ config: { egress: [service.url], notifications } });
    const { clientConfig } = rehearsal.moto;
    const secret = { Name: "podless/slack", SecretString: `${slack.url}${HOOK}\n` };
    await new SecretsManagerClient(clientConfig).send(new CreateSecretCommand(secret));
    const [sns, sqs] = [new SNSClient(clientConfig), new SQSClient(clientConfig)];
    await sns.send(new CreateTopicCommand({ Name: "verdicts" }));
    subscriber = { sqs, ...(await sqs.send(new CreateQueueCommand({ QueueName: "subscriber" }))) };
    const Endpoint = TOPIC.replace("sns", "sqs").replace("verdicts", "subscriber");
    await sns.send(new SubscribeCommand({ TopicArn: TOPIC, Protocol: "sqs", Endpoint }));
  });
  afterAll(() => Promise.all([rehearsal.stop(), service.stop(), slack.stop()]));

  function analyze() {
    const metric = {
      name: "success-rate",
      successCondition: "result[0] >= 0.99",
      provider: { web: { url: service.url } },
    };
    const spec = { args: [{ name: "service", value: "checkout" }], metrics: [metric] };
    return rehearsal.start("-/-", {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "AnalysisRun",
      metadata: { name: "gate" },
      spec,
    });
  }

  it("a failed analysis is one Slack message, through two 500s and a duplicate event", async () => {
    const id = await analyze();
    await rehearsal.until(() => rehearsal.events("AnalysisRun Failed").length > 0);
    const { detail } = rehearsal.events("AnalysisRun Failed")[0]!;
    const EventBusName = rehearsal.resources("Events::EventBus")[0]!.name;
    const Entries = [
      { EventBusName, Source: "podless", DetailType: "AnalysisRun Failed", Detail: JSON.stringify(detail) },
    ];
    const duplicate = () => new EventBridgeClient(rehearsal.clientConfig).send(new PutEventsCommand({ Entries }));
    await duplicate();
    await rehearsal.skipUntil(() => accepted.length > 0);
    await duplicate();
    await rehearsal.skip(5 * MINUTE);

    expect(slack.requests.map(({ target }) => target)).toEqual([HOOK, HOOK, HOOK]);
    expect(accepted).toHaveLength(1);
    expect(accepted[0].text).toContain("Analysis of checkout failed");
    const { metadata } = await rehearsal.get(id);
    expect(JSON.stringify(accepted[0].blocks)).toContain(JSON.stringify(metadata.annotations["podless.dev/reason"]));
    expect(JSON.stringify(accepted[0].blocks)).toContain(`podless get ${id}`);

    const { sqs, QueueUrl } = subscriber;
    const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    expect(Messages.map(({ Body }) => JSON.parse(Body!).Subject)).toEqual(["Analysis of checkout failed"]);
    expect((await rehearsal.request("GET", "/v1/runs")).body.items).toHaveLength(1);
  });

  it("a target that refuses is shown by doctor and the alarm's metric, until a test gets through", async () => {
    statuses = [404];
    await analyze();
    await rehearsal.skipUntil(() => rehearsal.events("Notification Error").length > 0);
    await rehearsal.settle();
    const { code, stdout } = await rehearsal.runCli(["doctor", "--only", "clusters"]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("Slack answered 404: no_service")]);
    expect(rehearsal.logs("notifications")).toContain('"FailingDeliveries":1');
    expect(rehearsal.resources("CloudWatch::Alarm").map(({ properties }) => properties.MetricName)).toContain(
      "FailingDeliveries",
    );

    expect(await rehearsal.runCli(["notify", "test", "releases"])).toMatchObject({ code: 0 });
    expect(await rehearsal.runCli(["doctor", "--only", "clusters"])).toMatchObject({ code: 0 });
  });

  it("no address is in a log, a run, an event or the template", async () => {
    expect(await rehearsal.runCli(["notify", "test", "literal"])).toMatchObject({ code: 0 });
    const template = ["Lambda::Function", "Lambda::LayerVersion", "Events::Rule", "IAM::Policy"].map(
      rehearsal.resources,
    );
    expect(JSON.stringify([rehearsal.logs(), await rehearsal.items(), rehearsal.events(), template])).not.toContain(
      "s3cr3t",
    );
  });
});
