import { Names, Stack, Validations } from "aws-cdk-lib/core";
import type { IHttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { EventBus, type IEventBus } from "aws-cdk-lib/aws-events";
import { Grant, type IGrantable, type IRole, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { Construct } from "constructs";
import { CHANGE_SOURCE } from "../shared/engine/events.ts";
import type { Config, ConfigInput } from "../shared/config/config.ts";
import type { Definition } from "../shared/engine/definition.ts";
import { allowKey, applyTagsAndBoundary, keyOf } from "./account-rules.ts";
import { addGrants, isOtherAccount } from "./api/grants.ts";
import { Api } from "./api/http-api.ts";
import { type RunPaths, runPaths, type RunScope } from "./api/run-paths.ts";
import { checkConfig, checkPlace, checkRegions } from "./check-config.ts";
import { PodlessFunction } from "./functions/function.ts";
import { Network } from "./functions/network.ts";
import { Schedules } from "./functions/schedules.ts";
import { onlySources, wire } from "./functions/wiring.ts";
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
  /** The roles that were made for `grants`, by the grant's name. */
  readonly grantRoles: Readonly<Record<string, IRole>>;

  private readonly config: Config;
  private readonly ownBus: EventBus;
  private readonly gateway: Api;
  private readonly kinds: readonly string[];
  private forwarders = 0;

  constructor(scope: Construct, id: string, input: ConfigInput, { definitions, bundles }: Catalog) {
    super(scope, id);
    const config = (this.config = checkConfig(input, definitions));
    checkPlace(Stack.of(this), config, []);
    checkRegions(Stack.of(this), config);
    this.kinds = definitions.flatMap(({ reconciles }) => reconciles?.name ?? []);
    const installation = Names.uniqueResourceName(this, {
      maxLength: 128,
      separator: "-",
      allowedSpecialCharacters: "-",
    });

    applyTagsAndBoundary(this, config);
    const key = keyOf(this, config);
    const table = (this.table = createTable(this, config, key));
    const bus = (this.bus = this.ownBus = new EventBus(this, "Bus", { eventBusName: installation, kmsKey: key }));
    const network = config.vpc && new Network(this, "Network", config.vpc);
    this.securityGroupIds = network?.securityGroupIds ?? [];

    const common = { config, bundles, installation, network, key };
    const functions = definitions
      .filter((definition) => isDeployed(config, definition))
      .map((definition) => new PodlessFunction(this, definition.name, { ...common, definition }));
    const schedules = new Schedules(this, "Schedules");
    allowKey(schedules.role, key);
    const hookKey = createHookKey(this, key);
    for (const lambda of functions) wire(lambda, { config, table, bus, hookKey, schedules, functions });
    this.functions = Object.fromEntries(functions.map(({ definition, handler }) => [definition.name, handler]));

    const { httpApi, accessLog } = (this.gateway = new Api(this, "Api", { config, installation, functions, key }));
    this.api = httpApi;
    this.url = httpApi.apiEndpoint;

    const watched = { installation, functions, accessLog, serverErrors: httpApi.metricServerError(EACH_MINUTE) };
    const alarms = (this.alarms = createAlarms(this, watched, config.alarmTopic));
    if (config.cloudWatchDashboard !== false) createDashboard(this, watched, alarms);
    this.grantRoles = addGrants(this, config);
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

  /** Lets it call every route, those behind `podless install`, `status` and `doctor` included. */
  grantAdmin(grantee: IGrantable): Grant {
    return this.grantPaths(grantee, ["*"]);
  }

  /** Lets a forwarder say that objects changed. It cannot put a verdict on the bus. */
  grantPutChanges(grantee: IGrantable): Grant {
    const right = { actions: ["events:PutEvents"], conditions: onlySources([CHANGE_SOURCE]) };
    const principal = grantee.grantPrincipal;
    // Only the bus's own policy can let another account in.
    if (isOtherAccount(this, principal.principalAccount)) {
      const sid = `PutChanges${++this.forwarders}`;
      const resources = [this.bus.eventBusArn];
      this.ownBus.addToResourcePolicy(new PolicyStatement({ ...right, sid, resources, principals: [principal] }));
    }
    return Grant.addToPrincipal({ ...right, grantee, resourceArns: [this.bus.eventBusArn] });
  }

  private grantRuns(grantee: IGrantable, scope: RunScope, uses: readonly (keyof RunPaths)[]): Grant {
    const paths = runPaths(scope, this.config, this.kinds);
    return this.grantPaths(
      grantee,
      uses.flatMap((use) => paths[use]),
    );
  }

  private grantPaths(grantee: IGrantable, paths: readonly string[]): Grant {
    const resourceArns = paths.map((path) => this.gateway.arnOf(path));
    return Grant.addToPrincipal({ grantee, actions: ["execute-api:Invoke"], resourceArns });
  }
}

function createHookKey(scope: Construct, key: IKey | undefined): Secret {
  const secret = new Secret(scope, "HookKey", {
    encryptionKey: key,
    description: "The key from which podless derives each cluster's webhook token",
    generateSecretString: { passwordLength: 64, excludePunctuation: true },
  });
  Validations.of(secret).acknowledge({
    id: "AwsSolutions-SMG4",
    reason: "A new key would void every cluster's webhook at once. Tokens are rotated by cluster, with `hookTokens`.",
  });
  return secret;
}
