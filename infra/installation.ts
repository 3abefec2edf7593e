import { Names, Stack, Validations } from "aws-cdk-lib/core";
import type { IHttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { EventBus, type IEventBus } from "aws-cdk-lib/aws-events";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { Construct } from "constructs";
import { CHANGE_SOURCE } from "../shared/engine/events.ts";
import type { Config, ConfigInput } from "../shared/config/config.ts";
import type { Definition } from "../shared/engine/definition.ts";
import { Api } from "./api/http-api.ts";
import { type RunPaths, runPaths, type RunScope } from "./api/run-paths.ts";
import { checkConfig, checkPlace } from "./check-config.ts";
import { ConfigLayer } from "./functions/config-layer.ts";
import { PodlessFunction } from "./functions/function.ts";
import { Network } from "./functions/network.ts";
import { Schedules } from "./functions/schedules.ts";
import { wire } from "./functions/wiring.ts";
import { createAlarms } from "./monitoring/alarms.ts";
import { createDashboard } from "./monitoring/dashboard.ts";
import { EACH_MINUTE } from "./monitoring/metrics.ts";
import { isDeployed } from "./plan.ts";
import { createTable } from "./table.ts";

export interface Catalog {
  readonly definitions: readonly Definition[];
  /** Holds a folder for each function. */
  readonly bundles: string;
}

/** Everything that a catalog's functions need to run. Nothing in it is made for each cluster. */
export class Installation extends Construct {
  /** For `--url` and `PODLESS_URL`. */
  readonly url: string;
  readonly api: IHttpApi;
  /** Carries the runs' events. Add rules to it for chat, paging or a rollback. */
  readonly bus: IEventBus;
  /** Holds the runs. It is kept when the stack is deleted. */
  readonly table: ITable;
  /** Those that have work under this configuration, by name. */
  readonly functions: Readonly<Record<string, IFunction>>;
  readonly alarms: readonly Alarm[];
  /** With `vpc`: what a cluster's security group must let in on port 443. */
  readonly securityGroupIds: readonly string[];

  private readonly config: Config;
  private readonly kinds: readonly string[];

  constructor(scope: Construct, id: string, input: ConfigInput, { definitions, bundles }: Catalog) {
    super(scope, id);
    const config = (this.config = checkConfig(input, definitions));
    checkPlace(Stack.of(this), config, []);
    this.kinds = definitions.flatMap(({ reconciles }) => reconciles?.name ?? []);
    const installation = Names.uniqueResourceName(this, {
      maxLength: 128,
      separator: "-",
      allowedSpecialCharacters: "-",
    });

    const table = (this.table = createTable(this));
    const bus = (this.bus = new EventBus(this, "Bus", { eventBusName: installation }));
    const network = config.vpc && new Network(this, "Network", config.vpc);
    this.securityGroupIds = network?.securityGroupIds ?? [];

    const common = { config, bundles, installation, network, configLayer: new ConfigLayer(this, "Config", config) };
    const functions = definitions
      .filter((definition) => isDeployed(config, definition))
      .map((definition) => new PodlessFunction(this, definition.name, { ...common, definition }));
    const schedules = new Schedules(this, "Schedules");
    const hookKey = createHookKey(this);
    for (const lambda of functions) wire(lambda, { config, table, bus, hookKey, schedules, functions });
    this.functions = Object.fromEntries(functions.map(({ definition, handler }) => [definition.name, handler]));

    const { httpApi } = new Api(this, "Api", config, functions);
    this.api = httpApi;
    this.url = httpApi.apiEndpoint;

    const watched = { installation, functions, serverErrors: httpApi.metricServerError(EACH_MINUTE) };
    const alarms = (this.alarms = createAlarms(this, watched, config.alarmTopic));
    createDashboard(this, watched, alarms);
  }

  /** Lets it read and list the runs in `scope`. */
  grantRead(grantee: IGrantable, scope: RunScope = {}): Grant {
    return this.grantRuns(grantee, scope, ["read"]);
  }

  /** Lets it start runs in `scope`, and read them to learn the verdict. */
  grantStart(grantee: IGrantable, scope: RunScope = {}): Grant {
    return this.grantRuns(grantee, scope, ["read", "start"]);
  }

  /** Lets it stop runs in `scope`, whoever started them, and read them. */
  grantStop(grantee: IGrantable, scope: RunScope = {}): Grant {
    return this.grantRuns(grantee, scope, ["read", "stop"]);
  }

  /** Lets it call every route, those behind `podless manifests` and `podless doctor` included. */
  grantAdmin(grantee: IGrantable): Grant {
    return this.grantPaths(grantee, ["*"]);
  }

  /** Lets a forwarder say that objects changed. It cannot put a verdict on the bus. */
  grantPutChanges(grantee: IGrantable): Grant {
    return Grant.addToPrincipal({
      grantee,
      actions: ["events:PutEvents"],
      resourceArns: [this.bus.eventBusArn],
      conditions: { StringEquals: { "events:source": CHANGE_SOURCE } },
    });
  }

  private grantRuns(grantee: IGrantable, scope: RunScope, uses: readonly (keyof RunPaths)[]): Grant {
    const paths = runPaths(scope, this.config, this.kinds);
    return this.grantPaths(
      grantee,
      uses.flatMap((use) => paths[use]),
    );
  }

  private grantPaths(grantee: IGrantable, paths: readonly string[]): Grant {
    const stage = Stack.of(this).formatArn({ service: "execute-api", resource: `${this.api.apiId}/$default` });
    const resourceArns = paths.map((path) => `${stage}/${path}`);
    return Grant.addToPrincipal({ grantee, actions: ["execute-api:Invoke"], resourceArns });
  }
}

function createHookKey(scope: Construct): Secret {
  const secret = new Secret(scope, "HookKey", {
    description: "The key from which podless derives each cluster's webhook token",
    generateSecretString: { passwordLength: 64, excludePunctuation: true },
  });
  Validations.of(secret).acknowledge({
    id: "AwsSolutions-SMG4",
    reason: "A new key would void every cluster's webhook at once. Tokens are rotated by cluster, with `hookTokens`.",
  });
  return secret;
}
