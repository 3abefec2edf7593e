import { join } from "node:path";
import { Duration, Validations } from "aws-cdk-lib/core";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import type { VariableName } from "../../shared/lambda/environment.ts";
import type { Config } from "../../shared/config/config.ts";
import type { Tuning } from "../../shared/config/stack.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import { allow } from "../allow.ts";
import { allowKey } from "../account-rules.ts";
import { logGroup } from "../log-group.ts";
import { codeOf, CONFIG_PATH } from "./code.ts";
import { Inbox } from "./inbox.ts";
import type { Network } from "./network.ts";

interface PodlessFunctionProps {
  readonly definition: Definition;
  readonly config: Config;
  /** Holds a folder for each function. */
  readonly bundles: string;
  readonly key?: IKey;
  /** Tells this installation's metrics from another's. */
  readonly installation: string;
  readonly network?: Network;
}

/** Access stacks trust this path. So the role needs no fixed name, and they can be deployed first. */
export function rolePath(instanceId: string, functionName: string): string {
  return `/podless/${instanceId}/${functionName}/`;
}

/** One Lambda function, with a role, logs and queue of its own. It starts with no permissions beyond those. */
export class PodlessFunction extends Construct {
  readonly definition: Definition;
  readonly tuning: Tuning;
  readonly role: Role;
  readonly logs: LogGroup;
  readonly handler: lambda.Function;
  /** What to invoke: the function, or its alias if instances are kept warm. */
  readonly target: lambda.IFunction;
  /** Only a reconciler has one. */
  readonly inbox?: Inbox;

  constructor(scope: Construct, id: string, props: PodlessFunctionProps) {
    super(scope, id);
    const { definition, config, network, key } = props;
    this.definition = definition;
    this.tuning = config.functions?.[definition.name] ?? {};
    this.logs = logGroup(this, config, { encryptionKey: key });
    this.role = new Role(this, "Role", {
      path: rolePath(config.instanceId, definition.name),
      assumedBy: new ServicePrincipal("lambda.amazonaws.com"),
    });
    allow(this.role, { actions: ["logs:CreateLogStream", "logs:PutLogEvents"], resources: [this.logs.logGroupArn] });
    allowKey(this.role, key);

    this.handler = new lambda.Function(this, "Function", {
      description: `podless ${definition.name} (${config.instanceId})`,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: codeOf(this, join(props.bundles, definition.name), config),
      handler: "handler.handler",
      role: this.role,
      logGroup: this.logs,
      memorySize: this.tuning.memoryMb ?? definition.memoryMb,
      reservedConcurrentExecutions: this.tuning.reservedConcurrency,
      timeout: Duration.seconds(definition.timeoutSeconds),
      // Each step queues the next, and Lambda would cut that chain after 16. An alarm watches for true runaways.
      recursiveLoop: definition.reconciles && lambda.RecursiveLoop.ALLOW,
    });
    Validations.of(this.handler).acknowledge({
      id: "AwsSolutions-L1",
      reason: "The bundles are built for Node 24 and tested on it. It is supported until April 2028.",
    });

    // A function that only answers HTTP calls nothing private, and outside the VPC it needs no endpoints.
    if (definition.reconciles || definition.kubernetes) {
      // CDK's own construct always has this as its default child.
      network?.attach(this.handler.node.defaultChild as lambda.CfnFunction, this.role);
    }

    const { provisionedConcurrency } = this.tuning;
    this.target = provisionedConcurrency
      ? this.handler.addAlias("live", { provisionedConcurrentExecutions: provisionedConcurrency })
      : this.handler;
    this.inbox =
      definition.reconciles &&
      new Inbox(this, "Inbox", {
        kind: definition.reconciles.name,
        target: this.target,
        role: this.role,
        timeoutSeconds: definition.timeoutSeconds,
        batchSize: definition.batchSize,
        slowQueue: definition.slowQueue,
        maxConcurrency: this.tuning.maxConcurrency,
        key,
      });
    this.tell("PODLESS_CONFIG", CONFIG_PATH);
    this.tell("PODLESS_STACK", props.installation);
  }

  tell(name: VariableName, value: string): void {
    this.handler.addEnvironment(name, value);
  }
}
