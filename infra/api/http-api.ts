import { Validations } from "aws-cdk-lib/core";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import { Construct } from "constructs";
import type { Config } from "../../shared/config/config.ts";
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

/** The one HTTP API, with every route that the functions declare. */
export class Api extends Construct {
  readonly httpApi: HttpApi;

  constructor(scope: Construct, id: string, config: Config, functions: readonly PodlessFunction[]) {
    super(scope, id);
    this.httpApi = new HttpApi(this, "Http", { apiName: config.instanceId, createDefaultStage: false });
    const rateLimit = config.apiRateLimit ?? 200;
    new HttpStage(this, "Stage", {
      httpApi: this.httpApi,
      autoDeploy: true,
      throttle: { rateLimit, burstLimit: 2 * rateLimit },
      accessLogSettings: {
        destination: new LogGroupLogDestination(logGroup(this, config)),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
    for (const served of functions) this.addRoutes(served);
  }

  private addRoutes({ definition, target }: PodlessFunction): void {
    // Scoped to a route, CDK would permit only the first of those that share the integration.
    const integration = new HttpLambdaIntegration(definition.name, target, { scopePermissionToRoute: false });
    for (const { method, path, access } of definition.routes ?? []) {
      const authorizer = access === "iam" ? new HttpIamAuthorizer() : undefined;
      const routes = this.httpApi.addRoutes({ path, methods: [HttpMethod[method]], integration, authorizer });
      if (access === "iam") continue;
      for (const route of routes) {
        Validations.of(route).acknowledge({ id: "AwsSolutions-APIG4", reason: WHY_NO_AUTHORIZER[access] });
      }
    }
  }
}
