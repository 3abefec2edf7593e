import { Stack, Validations } from "aws-cdk-lib/core";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { type CfnStage, HttpApi, HttpMethod, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { LogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import type { Config } from "../../shared/config/config.ts";
import { allow } from "../allow.ts";
import type { PodlessFunction } from "../functions/function.ts";
import { logGroup } from "../log-group.ts";

/** The route stands in for the path, since a hook's path holds its token. */
const ACCESS_LOG = {
  requestId: "$context.requestId",
  time: "$context.requestTime",
  route: "$context.routeKey",
  status: "$context.status",
  latencyMs: "$context.responseLatency",
  sourceIp: "$context.identity.sourceIp",
  caller: "$context.identity.userArn",
};

const WHY_NO_AUTHORIZER = {
  token: "A Kubernetes API server cannot sign its webhook calls, so the function checks a token in the path.",
  open: "The route tells only that the service is up.",
};

/** The largest burst that every Region allows an account by default. */
const WEBHOOK_BURST = 1250;

interface ApiProps {
  readonly config: Config;
  readonly installation: string;
  readonly functions: readonly PodlessFunction[];
  readonly key?: IKey;
}

/** The one HTTP API, with every route that the functions declare. */
export class Api extends Construct {
  readonly httpApi: HttpApi;
  readonly accessLog: LogGroup;
  private readonly stage: HttpStage;
  /** A deploy's pods come all at once, and one that is throttled is admitted unsized. */
  private readonly webhookThrottle: object;

  constructor(scope: Construct, id: string, { config, installation, functions, key }: ApiProps) {
    super(scope, id);
    this.httpApi = new HttpApi(this, "Http", { apiName: config.instanceId, createDefaultStage: false });
    // Any other name needs its own entry in the account's log-delivery policy, which may be full.
    const logGroupName = `/aws/vendedlogs/podless/${installation}`;
    this.accessLog = logGroup(this, config, { logGroupName, encryptionKey: key });
    const rateLimit = config.apiRateLimit ?? 200;
    this.stage = new HttpStage(this, "Stage", {
      httpApi: this.httpApi,
      autoDeploy: true,
      throttle: { rateLimit, burstLimit: 2 * rateLimit },
      accessLogSettings: {
        destination: new LogGroupLogDestination(this.accessLog),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
    const webhookRate = config.webhookRateLimit ?? config.apiRateLimit;
    this.webhookThrottle = {
      ThrottlingRateLimit: webhookRate ?? 1000,
      ThrottlingBurstLimit: webhookRate === undefined ? WEBHOOK_BURST : Math.min(2 * webhookRate, 5000),
    };
    for (const served of functions) this.addRoutes(served);
  }

  /** The ARN that a call is checked against. `path` starts with the method. */
  arnOf(path: string): string {
    return Stack.of(this).formatArn({ service: "execute-api", resource: `${this.httpApi.apiId}/$default/${path}` });
  }

  private addRoutes(lambda: PodlessFunction): void {
    const { definition, target, role } = lambda;
    // Scoped to a route, CDK would permit only the first of those that share the integration.
    const integration = new HttpLambdaIntegration(definition.name, target, { scopePermissionToRoute: false });
    for (const { method, path, access } of definition.routes ?? []) {
      const authorizer = access === "iam" ? new HttpIamAuthorizer() : undefined;
      const routes = this.httpApi.addRoutes({ path, methods: [HttpMethod[method]], integration, authorizer });
      if (access === "iam") continue;
      for (const route of routes) {
        Validations.of(route).acknowledge({ id: "AwsSolutions-APIG4", reason: WHY_NO_AUTHORIZER[access] });
      }
      if (access !== "token") continue;
      // CDK's own construct always has this as its default child.
      const stage = this.stage.node.defaultChild as CfnStage;
      stage.addPropertyOverride(`RouteSettings.${method} ${path}`, this.webhookThrottle);
      // API Gateway refuses settings for a route that does not exist yet.
      stage.node.addDependency(...routes);
    }
    if (!definition.calls) return;
    allow(role, {
      actions: ["execute-api:Invoke"],
      resources: definition.calls.map((path) => this.arnOf(`GET${path}`)),
    });
    lambda.tell("PODLESS_API_URL", this.httpApi.apiEndpoint);
  }
}
