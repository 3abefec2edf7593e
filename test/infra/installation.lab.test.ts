import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Stack } from "aws-cdk-lib/core";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Topic } from "aws-cdk-lib/aws-sns";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { configSchema } from "../../shared/config/config.ts";
import { Installation } from "../../infra/installation.ts";
import { lambdaMeter } from "../../shared/lambda/telemetry.ts";
import { messageSchema } from "../../shared/engine/messages.ts";
import { ROOT } from "../lab/folders.ts";
import { DEFINITIONS, EVERYTHING, standInCatalog } from "./catalog.ts";
import { newApp, synthesized } from "./synthesize.ts";

const catalog = standInCatalog();
const app = newApp();

const full = new Stack(app, "full");
const podless = new Installation(
  full,
  "Podless",
  {
    ...EVERYTHING,
    alarmTopic: new Topic(full, "Pager").topicArn,
    vpc: { id: "vpc-0a1b2c3d", subnets: ["subnet-0a", "subnet-0b"] },
    functions: { sizer: { provisionedConcurrency: 2 }, driller: { maxConcurrency: 3, memoryMb: 1024 } },
  },
  catalog,
);
const ci = new Role(podless, "Ci", { assumedBy: new AccountRootPrincipal() });
podless.grantStart(ci, { cluster: "prod", namespace: "shop", kind: "Check" });
podless.grantPutChanges(ci);
new Installation(new Stack(app, "bare"), "Podless", {}, catalog);

const { at, ofType, allowed, statements, resources, configFile, stack } = synthesized(app, "full");
const bare = synthesized(app, "bare");

const variables = (name: string) => at(`${name}/Function`).Environment.Variables;
const reach = (name: string, action: string) => allowed(`${name}/Role`, action).flatMap(({ Resource }) => Resource);
const keys = (name: string, action: string) =>
  allowed(`${name}/Role`, `dynamodb:${action}`).flatMap(
    ({ Condition }) => Condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"],
  );

describe("functions", () => {
  it("run on Node 24 and arm64, with the size that was asked for", () => {
    expect(at("checker/Function")).toMatchObject({ Runtime: "nodejs24.x", Architectures: ["arm64"], MemorySize: 256 });
    expect(at("driller/Function")).toMatchObject({ MemorySize: 1024, Timeout: 60 });
    expect(ofType("Logs::LogGroup").map(({ RetentionInDays }) => RetentionInDays)).toEqual(Array(6).fill(30));
  });

  it("are left out where no cluster enables them, unless they can work without one", () => {
    expect(bare.ofType("Lambda::Function").map(({ path }) => path)).toEqual(["checker/Function", "api/Function"]);
    expect(bare.at("api/Function").Environment.Variables.PODLESS_QUEUES).toBe('{"Check":"<checker/Inbox/Queue>"}');
    expect(bare.allowed("checker/Role", "sts:AssumeRole")).toEqual([]);
  });

  it("read their configuration from a file that holds none of the stack's own keys", () => {
    expect(variables("checker").PODLESS_CONFIG).toBe("/var/task/podless.json");
    // In a layer, it would be updated apart from the code.
    expect(at("checker/Function").Layers).toBeUndefined();
    expect(configFile()).toEqual(configSchema.parse(EVERYTHING));
  });

  it("have code that any user can read, whatever the umask", () => {
    const before = process.umask(0o077);
    onTestFinished(() => void process.umask(before));
    const strict = newApp();
    new Installation(new Stack(strict, "s"), "Podless", {}, standInCatalog());
    const folder = synthesized(strict, "s").codeFolder();
    expect(["handler.mjs", "podless.json"].map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([
      0o644, 0o644,
    ]);
  });

  it("join the VPC only if they call clusters or providers, and their code cannot touch its interfaces", () => {
    expect(at("checker/Function").VpcConfig).toEqual({
      SubnetIds: ["subnet-0a", "subnet-0b"],
      SecurityGroupIds: ["<Network/SecurityGroup.GroupId>"],
    });
    expect(at("api/Function").VpcConfig).toBeUndefined();
    const denied = statements("checker/Role").find(({ Effect }) => Effect === "Deny");
    expect(denied.Action).toEqual(allowed("checker/Role", "ec2:CreateNetworkInterface")[0].Action);
  });

  it("are invoked through their warm alias if they have one", () => {
    const [alias] = ofType("Lambda::Alias");
    expect(alias.ProvisionedConcurrencyConfig).toEqual({ ProvisionedConcurrentExecutions: 2 });
    expect(ofType("ApiGatewayV2::Integration").map(({ IntegrationUri }) => IntegrationUri)).toContain(
      `<${alias.path}>`,
    );
  });

  it("that are kept warm get a new version when only the configuration changes", () => {
    const versions = [30, 30, 60].map((retentionDays) => {
      const changed = newApp();
      const input = { ...EVERYTHING, retentionDays, functions: { api: { provisionedConcurrency: 1 } } };
      new Installation(new Stack(changed, "s"), "Podless", input, { ...catalog, definitions: DEFINITIONS.slice(-1) });
      return synthesized(changed, "s").ofType("Lambda::Version")[0].id;
    });
    expect(versions.map((id) => id === versions[0])).toEqual([true, true, false]);
  });

  it.each([
    [{ actions: ["s3:Get*"], resources: ["arn:aws:s3:::a"] }, "name each action in place of s3:Get*"],
    [{ actions: ["s3:GetObject"], resources: ["*"] }, "* needs a wildcardReason"],
  ])("cannot ask for %j", (right, message) => {
    const definitions = [{ ...DEFINITIONS[0]!, aws: () => [right] }];
    expect(() => new Installation(new Stack(newApp()), "P", {}, { ...catalog, definitions })).toThrow(message);
  });
});

describe("a right to many resources", () => {
  function install(count: number) {
    const arn = (n: number) => `arn:aws:aps:eu-west-1:111111111111:workspace/ws-${String(n).padStart(36, "0")}`;
    const right = { actions: ["aps:QueryMetrics"], resources: Array.from({ length: count }, (_, n) => arn(n)) };
    const many = newApp();
    const definitions = [{ ...DEFINITIONS[0]!, aws: () => [right] }, DEFINITIONS.at(-1)!];
    new Installation(new Stack(many, "s"), "Podless", {}, { ...catalog, definitions });
    return {
      right,
      documents: synthesized(many, "s")
        .ofType("IAM::ManagedPolicy")
        .map((policy) => policy.PolicyDocument),
    };
  }

  it("is spread over policies that IAM accepts, and loses none", () => {
    const { right, documents } = install(200);
    expect(documents.flatMap(({ Statement }) => Statement[0].Resource)).toEqual(right.resources);
    for (const document of documents) expect(JSON.stringify(document).length).toBeLessThan(6144);
  });

  it("is refused at synthesis if no role could hold it", () => {
    expect(() => install(1000)).toThrow("aps:QueryMetrics on 1000 resources, which is more than one IAM role can hold");
  });
});

describe("a reconciler", () => {
  it("has a queue with dead letters, a cap, and leave to wake itself", () => {
    expect(at("driller/Inbox/Queue")).toMatchObject({
      VisibilityTimeout: 360,
      RedrivePolicy: { deadLetterTargetArn: "<driller/Inbox/DeadLetters.Arn>", maxReceiveCount: 5 },
    });
    expect(at("driller/Inbox/Mapping")).toMatchObject({
      FunctionResponseTypes: ["ReportBatchItemFailures"],
      ScalingConfig: { MaximumConcurrency: 3 },
    });
    expect(at("driller/Function").RecursiveLoop).toBe("Allow");
    expect(at("api/Function").RecursiveLoop).toBeUndefined();
  });

  it("gets a tick each minute that the engine can read", () => {
    const { ScheduleExpression, Target } = at("Schedules/driller-tick");
    expect([ScheduleExpression, Target.Arn]).toEqual(["cron(* * * * ? *)", "<driller/Inbox/Queue.Arn>"]);
    const body = Target.Input.replace("<aws.scheduler.scheduled-time>", "2026-01-01T10:00:00Z");
    expect(messageSchema.parse(JSON.parse(body))).toEqual({ type: "tick", scheduledTime: "2026-01-01T10:00:00Z" });
  });

  it("hears of changes only to the kinds that it watches", () => {
    expect(ofType("Events::Rule")).toMatchObject([
      {
        EventPattern: { detail: { object: { kind: ["Widget"] } } },
        Targets: [{ Arn: "<checker/Inbox/Queue.Arn>", InputPath: "$.detail" }],
      },
    ]);
  });
});

describe("rights", () => {
  it("reach only the runs and records that a definition names", () => {
    const forDoctor = ["record#probe#*", "record#self-test#*", "record#heartbeat#*"];
    expect(keys("checker", "PutItem")).toEqual(["run#Check#*", ...forDoctor]);
    expect(keys("driller", "PutItem")).toEqual(["run#Drill#*", "run#Check#*", "record#size#*", ...forDoctor]);
    expect(keys("driller", "DeleteItem")).toEqual(["record#size#*"]);
    expect([keys("sizer", "GetItem"), keys("sizer", "PutItem")]).toEqual([["record#size#*"], []]);
    expect(keys("feed", "GetItem")).toEqual([]);
  });

  it("let only the API list runs of every kind", () => {
    const listers = DEFINITIONS.filter(({ name }) => reach(name, "dynamodb:Query").includes("<Table.Arn>/index/time"));
    expect(listers.map(({ name }) => name)).toEqual(["api"]);
  });

  it("let a child poke its parent, and a hook reach no queue", () => {
    expect(reach("checker", "sqs:SendMessage")).toEqual(["<checker/Inbox/Queue.Arn>", "<driller/Inbox/Queue.Arn>"]);
    expect(Object.keys(JSON.parse(variables("checker").PODLESS_QUEUES))).toEqual(["Check", "Drill"]);
    expect(reach("feed", "sqs:SendMessage")).toEqual([]);
  });

  it("let only reconcilers put verdicts on the bus", () => {
    const sources = (role: string) =>
      allowed(role, "events:PutEvents").flatMap(
        ({ Condition }) => Condition["ForAllValues:StringEquals"]["events:source"],
      );
    expect(["checker/Role", "feed/Role", "Ci", "api/Role"].map(sources)).toEqual([
      ["podless", "podless.self-test"],
      ["podless.cluster"],
      ["podless.cluster"],
      [],
    ]);
    expect(allowed("Ci", "events:PutEvents")[0].Condition.Null).toEqual({ "events:source": "false" });
  });

  it("give a kubeconfig only to the functions that call its cluster, and the hook key to no reconciler", () => {
    const secrets = (name: string) => reach(name, "secretsmanager:GetSecretValue");
    expect(secrets("driller")).toEqual([expect.stringMatching(/:secret:hub-kubeconfig-\?{6}$/)]);
    expect(["checker", "feed", "api"].map(secrets)).toEqual([[], ["<HookKey>"], ["<HookKey>"]]);
  });

  it("of a grant end in the paths of its scope", () => {
    const stage = "arn:<AWS::Partition>:execute-api:<AWS::Region>:<AWS::AccountId>:<Api/Http>/$default";
    expect(allowed("Ci", "execute-api:Invoke")[0].Resource).toEqual([
      `${stage}/GET/v1/runs/prod/shop/Check`,
      `${stage}/GET/v1/runs/prod/shop/Check/*/*`,
      `${stage}/POST/v1/runs/prod/shop/Check`,
    ]);
  });
});

describe("the API", () => {
  it("asks for a signature on every route but the hooks and the health check", () => {
    const routes = ofType("ApiGatewayV2::Route").map(({ RouteKey, AuthorizationType }) => [
      RouteKey,
      AuthorizationType,
    ]);
    expect(Object.fromEntries(routes)).toEqual({
      "GET /v1/runs": "AWS_IAM",
      "POST /v1/runs/{cluster}/{namespace}/{kind}": "AWS_IAM",
      "GET /healthz": "NONE",
      "POST /hooks/{cluster}/{token}/changes": "NONE",
      "POST /hooks/{cluster}/{token}/pods": "NONE",
    });
  });

  it("may invoke a function on all of its routes", () => {
    const permissions = ofType("Lambda::Permission").filter(({ FunctionName }) => FunctionName.startsWith("<api/"));
    expect(permissions.map(({ SourceArn }) => SourceArn.split(":").at(-1))).toEqual(["<Api/Http>/*/*/*"]);
  });

  it("is throttled, and logs no path, since a path can hold a token", () => {
    const { DefaultRouteSettings, AccessLogSettings } = at("Api/Stage");
    expect(DefaultRouteSettings).toMatchObject({ ThrottlingRateLimit: 200, ThrottlingBurstLimit: 400 });
    expect(AccessLogSettings.Format).toContain("$context.routeKey");
    expect(AccessLogSettings.Format).not.toMatch(/path/i);
  });
});

describe("the webhooks", () => {
  it("have a throttle of their own, which is set once their routes exist", () => {
    const { RouteSettings, id } = at("Api/Stage");
    expect(RouteSettings["POST /hooks/{cluster}/{token}/pods"]).toEqual({
      ThrottlingRateLimit: 1000,
      ThrottlingBurstLimit: 1250,
    });
    const routes = ofType("ApiGatewayV2::Route").filter(({ RouteKey }) => RouteKey in RouteSettings);
    expect(routes).toHaveLength(2);
    expect(stack.template.Resources[id].DependsOn).toEqual(expect.arrayContaining(routes.map((route) => route.id)));
  });

  it.each([
    ["PodsAdmittedUnsized", "pods", "admission"],
    ["ChangesNotForwarded", "changes", "ingest"],
  ])(
    "raise %s for a call that is throttled or fails, and for the fault that the function logs",
    (name, route, source) => {
      const [refused, faults] = ofType("Logs::MetricFilter").filter(
        ({ MetricTransformations: [metric] }) => metric.MetricName === name,
      );
      expect(refused).toMatchObject({
        LogGroupName: "<Api/Logs>",
        FilterPattern: expect.stringMatching(`"\\*/${route}".*"429".*"5\\*"`),
      });
      const logged = /\$\.message = (".*")/.exec(faults.FilterPattern)![1]!;
      expect(readFileSync(join(ROOT, "functions", source, "endpoints.ts"), "utf8")).toContain(logged);
      expect(at(name)).toMatchObject({ MetricName: name, Namespace: refused.MetricTransformations[0].MetricNamespace });
    },
  );
});

describe("operation", () => {
  it("raises an alarm after five minutes without a tick, and for errors and throttles of every function", () => {
    expect(at("driller-heartbeat")).toMatchObject({
      MetricName: "Ticks",
      ComparisonOperator: "LessThanThreshold",
      Period: 60,
      EvaluationPeriods: 5,
      TreatMissingData: "breaching",
    });
    for (const { name } of DEFINITIONS)
      expect([at(`${name}-errors`).MetricName, at(`${name}-throttled`).MetricName]).toEqual(["Errors", "Throttles"]);
  });

  it("keeps the table, with point-in-time recovery and expiry", () => {
    expect(at("Table")).toMatchObject({
      deletionPolicy: "RetainExceptOnCreate",
      BillingMode: "PAY_PER_REQUEST",
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: { AttributeName: "expireAt", Enabled: true },
    });
  });

  it("sends every alarm to the topic, even one made in the same app", () => {
    const alarms = ofType("CloudWatch::Alarm");
    expect(alarms.map(({ path }) => path)).toEqual(
      expect.arrayContaining(["driller-dead-letters", "driller-overdue", "driller-runaway", "ClusterFailing"]),
    );
    for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([`<${ofType("SNS::Topic")[0].path}>`]);
  });

  it("alarms on each cluster apart, among this installation's metrics alone", () => {
    const [{ Expression, Period }] = at("ClusterFailing").Metrics;
    expect(Expression).toContain(`WHERE "Stack" = '${variables("checker").PODLESS_STACK}' GROUP BY "Cluster" ORDER BY`);
    expect(Period).toBe(60);
  });

  it("watches the very series that the functions write", () => {
    const lines: any[] = [];
    const written = vi.spyOn(process.stdout, "write").mockImplementation((line) => !!lines.push(JSON.parse(`${line}`)));
    const { meter, flush } = lambdaMeter(variables("driller").PODLESS_STACK, "driller");
    meter("OverdueRuns", 1);
    meter("ClusterFaults", 1, "prod");
    flush();
    written.mockRestore();
    const [overdue, faults] = lines.map((line) => {
      const [{ Namespace, Dimensions, Metrics }] = line._aws.CloudWatchMetrics;
      const dimensions = Dimensions[0].toSorted().map((Name: string) => ({ Name, Value: line[Name] }));
      return { Namespace, MetricName: Metrics[0].Name, Dimensions: dimensions };
    });

    expect(at("driller-overdue")).toMatchObject(overdue!);
    const schema = [faults!.Namespace, ...faults!.Dimensions.map(({ Name }: any) => Name)].join('", "');
    expect(at("ClusterFailing").Metrics[0].Expression).toContain(`SUM(${faults!.MetricName}) FROM SCHEMA("${schema}")`);
  });

  it("lets two stacks share an account: no name is the same in both", () => {
    const NAMES = /^(Name|(Alarm|Dashboard|Function|Layer|LogGroup|Queue|Role|Table)Name)$/;
    // An API's name is only a label.
    const names = (all: typeof resources) =>
      all
        .filter(({ type }) => type !== "AWS::ApiGatewayV2::Api")
        .flatMap((resource) => Object.entries(resource).filter(([key]) => NAMES.test(key)))
        .map(([, name]) => name as string)
        .filter((name) => !name.startsWith("<"));
    expect(names(resources).filter((name) => names(bare.resources).includes(name))).toEqual([]);
    expect(variables("api").PODLESS_STACK).not.toBe(bare.at("api/Function").Environment.Variables.PODLESS_STACK);
  });
});
