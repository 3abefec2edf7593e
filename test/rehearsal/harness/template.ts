import { createHash } from "node:crypto";

export interface Stack {
  name: string;
  account: string;
  region: string;
  template: { Resources: Record<string, any> };
}

/** A resource as CloudFormation would have made it: named, and with every intrinsic function resolved. */
export interface Resource {
  type: string;
  logicalId: string;
  account: string;
  region: string;
  name: string;
  arn: string;
  properties: any;
}

interface Naming {
  /** The property that gives it a name, where the template does not leave that to CloudFormation. */
  nameFrom?: string;
  /** The service, and the end of the ARN. */
  arn: (name: string, properties: any) => [string, string];
  /** By default its name. */
  ref?: "arn" | "url";
}

/** Every secret's ARN ends so. Secrets Manager picks six characters at random. */
export const SECRET_SUFFIX = "-AbCdEf";

const NAMING: Partial<Record<string, Naming>> = {
  "AWS::ApiGatewayV2::Api": { arn: (name) => ["execute-api", name] },
  "AWS::DynamoDB::Table": { nameFrom: "TableName", arn: (name) => ["dynamodb", `table/${name}`] },
  "AWS::DynamoDB::GlobalTable": { nameFrom: "TableName", arn: (name) => ["dynamodb", `table/${name}`] },
  "AWS::Events::EventBus": { nameFrom: "Name", arn: (name) => ["events", `event-bus/${name}`] },
  "AWS::Events::Rule": { nameFrom: "Name", arn: (name, rule) => ["events", `rule/${rule.EventBusName}/${name}`] },
  "AWS::IAM::Role": { nameFrom: "RoleName", arn: (name, role) => ["iam", `role${role.Path ?? "/"}${name}`] },
  "AWS::Lambda::Alias": {
    nameFrom: "Name",
    arn: (name, alias) => ["lambda", `function:${alias.FunctionName}:${name}`],
    ref: "arn",
  },
  "AWS::Lambda::Function": { nameFrom: "FunctionName", arn: (name) => ["lambda", `function:${name}`] },
  "AWS::Lambda::LayerVersion": { arn: (name) => ["lambda", `layer:${name}:1`], ref: "arn" },
  "AWS::Logs::LogGroup": { nameFrom: "LogGroupName", arn: (name) => ["logs", `log-group:${name}:*`] },
  "AWS::Scheduler::ScheduleGroup": { nameFrom: "Name", arn: (name) => ["scheduler", `schedule-group/${name}`] },
  "AWS::SecretsManager::Secret": {
    nameFrom: "Name",
    arn: (name) => ["secretsmanager", `secret:${name}${SECRET_SUFFIX}`],
    ref: "arn",
  },
  "AWS::SQS::Queue": { nameFrom: "QueueName", arn: (name) => ["sqs", name], ref: "url" },
};

/** These are read by the part of the rehearsal that plays their service, and nothing refers to their ARNs. */
const UNNAMED =
  /^AWS::(ApiGatewayV2::(Integration|Route|Stage)|EKS::AccessEntry|IAM::(Managed)?Policy|Lambda::(EventSourceMapping|Permission|Version)|Scheduler::Schedule|SQS::QueuePolicy)$/;
/** These change nothing that a function can see. */
const INERT = /^AWS::(CDK::Metadata|CloudWatch::\w+|Logs::(MetricFilter|QueryDefinition)|EC2::SecurityGroup\w*)$/;

/** `endpoints` are where queues and the HTTP API are really found. */
export function resolveStack(stack: Stack, endpoints: { aws: string; api: string }) {
  const { account, region, template } = stack;
  const made = new Map<string, Resource>();
  const pseudo: Record<string, string | undefined> = {
    "AWS::AccountId": account,
    "AWS::Region": region,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
    "AWS::StackName": stack.name,
    "AWS::StackId": `arn:aws:cloudformation:${region}:${account}:stack/${stack.name}/1-2-3-4-5`,
    "AWS::NoValue": undefined,
  };

  function resource(logicalId: string): Resource {
    const known = made.get(logicalId);
    if (known) return known;
    if (!template.Resources[logicalId]) throw new Error(`${stack.name} refers to ${logicalId}, which it lacks.`);
    const { Type: type, Properties = {} } = template.Resources[logicalId];
    const naming = NAMING[type];
    if (!naming && !UNNAMED.test(type) && !INERT.test(type)) throw new Error(`The rehearsal cannot play a ${type}.`);
    const properties = resolve(Properties);
    // A resource keeps its name for as long as it keeps its logical id.
    const suffix = createHash("sha256").update(`${stack.name}/${logicalId}`).digest("hex").slice(0, 8);
    const name = properties[naming?.nameFrom ?? ""] ?? `${logicalId.slice(0, 48)}-${suffix}`;
    const [service, path] = naming?.arn(name, properties) ?? ["rehearsal", name];
    const arn = `arn:aws:${service}:${service === "iam" ? "" : region}:${account}:${path}`;
    made.set(logicalId, { type, logicalId, account, region, name, arn, properties });
    return resource(logicalId);
  }

  function attribute(logicalId: string, wanted = "Ref"): string | undefined {
    if (logicalId in pseudo) return pseudo[logicalId];
    const { type, name, arn } = resource(logicalId);
    const url = `${endpoints.aws}/${account}/${name}`;
    const ref = { arn, url, name }[NAMING[type]?.ref ?? "name"];
    const attributes = { Ref: ref, Arn: arn, Name: name, QueueName: name, GroupId: name, Version: "1" };
    const value = { ...attributes, ApiEndpoint: endpoints.api }[wanted];
    if (value === undefined) throw new Error(`The rehearsal does not know the ${wanted} of a ${type}.`);
    return value;
  }

  function resolve(value: any): any {
    if (Array.isArray(value)) return value.map(resolve).filter((each) => each !== undefined);
    if (typeof value !== "object" || value === null) return value;
    const [key = "", ...others] = Object.keys(value);
    if (others.length === 0 && (key === "Ref" || key.startsWith("Fn::"))) return intrinsic(key, resolve(value[key]));
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, resolve(each)]));
  }

  function intrinsic(name: string, argument: any): unknown {
    if (name === "Ref") return attribute(argument);
    if (name === "Fn::GetAtt") return attribute(argument[0], argument[1]);
    if (name === "Fn::Join") return argument[1].join(argument[0]);
    if (name === "Fn::Split") return argument[1].split(argument[0]);
    if (name === "Fn::Select") return argument[1][argument[0]];
    if (name !== "Fn::Sub") throw new Error(`The rehearsal cannot resolve ${name}.`);
    const [text, variables = {}] = [argument].flat();
    return text.replace(/\$\{([^}.]+)\.?([^}]+)?\}/g, (_: string, id: string, part?: string) => {
      return variables[id] ?? attribute(id, part);
    });
  }

  // Resources that the rehearsal has no use for are resolved too, so that a broken reference in one is found.
  return Object.keys(template.Resources).map(resource);
}
