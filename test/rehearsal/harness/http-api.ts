import { randomUUID } from "node:crypto";
import type { Received, Reply } from "../../lab/http-server.ts";
import { assumedRoleArn, type Iam } from "./iam.ts";
import type { LambdaFunction } from "./lambda.ts";
import { decide } from "./policy.ts";
import type { Harness } from "./harness.ts";

const failure = (status: number, message: string): Reply => ({ status, json: { message } });

/** API Gateway's HTTP API, from the template's routes, on the default stage and with payload 2.0. */
export function httpApi({ resources, timeline, report }: Harness, iam: Iam, functions: readonly LambdaFunction[]) {
  const [api] = resources("ApiGatewayV2::Api");
  const isServed = resources("ApiGatewayV2::Stage").some(({ properties }) => properties.StageName === "$default");
  const variablesIn = (route: any) => route.RouteKey.split("{").length;
  const routes = resources("ApiGatewayV2::Route")
    .map(({ properties }) => properties)
    .sort((a, b) => variablesIn(a) - variablesIn(b));

  function mayInvoke(target: string, source: string): boolean {
    const statements = resources("Lambda::Permission")
      .map(({ properties }) => properties)
      .filter(({ FunctionName }) => FunctionName === target)
      .map(({ Action, Principal, SourceArn = "*" }) => ({
        Effect: "Allow",
        Action,
        Principal: { Service: Principal },
        Resource: SourceArn,
      }));
    const access = { action: "lambda:InvokeFunction", resource: source };
    return decide(statements, { service: "apigateway.amazonaws.com" }, access) === "Allow";
  }

  return async (request: Received): Promise<Reply> => {
    const { method, url } = request;
    const route = routes.find(({ RouteKey }) => patternOf(RouteKey).test(`${method} ${url.pathname}`));
    if (!api || !isServed || !route) return failure(404, "Not Found");

    let authorizer;
    if (route.AuthorizationType === "AWS_IAM") {
      const signer = iam.signerOf(request);
      if (signer?.signature.service !== "execute-api" || signer.signature.region !== api.region)
        return failure(403, "Forbidden");
      // The operator is an administrator. A role of the templates has only what they give it.
      const { roleArn } = signer.session;
      const call = { action: "execute-api:Invoke", resource: `${api.arn}/$default/${method}${url.pathname}` };
      if (resources("IAM::Role").some(({ arn }) => arn === roleArn) && !iam.allows({ arn: roleArn }, call))
        return failure(403, "Forbidden");
      authorizer = { iam: { userArn: assumedRoleArn(signer.session), accountId: api.account } };
    }

    const integration = resources("ApiGatewayV2::Integration").find(
      ({ name }) => route.Target === `integrations/${name}`,
    );
    const { IntegrationUri = "", PayloadFormatVersion } = integration?.properties ?? {};
    const target = functions.find((each) => each.isCalled(IntegrationUri));
    if (
      !target ||
      PayloadFormatVersion !== "2.0" ||
      !mayInvoke(IntegrationUri, `${api.arn}/$default/${method}${url.pathname}`)
    ) {
      report(`The route ${route.RouteKey} leads to no function that the API may invoke with payload 2.0.`);
      return failure(500, "Internal Server Error");
    }
    const event = eventOf(request, route.RouteKey, { authorizer, apiId: api.name, timeEpoch: timeline.now() });
    // Lambda's limit, which is lower than the gateway's.
    if (JSON.stringify(event).length > 6 * 1024 * 1024) return failure(413, "Request Entity Too Large");
    const outcome = await target.invoke(event);
    return outcome ? replyOf(outcome.result) : failure(500, "Internal Server Error");
  };
}

function patternOf(routeKey: string): RegExp {
  const source = routeKey
    .replace(/^ANY /, "\\w+ ")
    .replace(/\{(\w+)\+\}/g, "(?<$1>.+)")
    .replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
  return new RegExp(`^${source}$`);
}

function eventOf({ method, url, headers, bytes }: Received, routeKey: string, context: object) {
  const isBase64Encoded = bytes.length > 0 && !/^text\/|json|xml/.test(headers["content-type"] ?? "");
  const http = {
    method,
    path: url.pathname,
    protocol: "HTTP/1.1",
    sourceIp: "127.0.0.1",
    userAgent: headers["user-agent"],
  };
  return {
    version: "2.0",
    routeKey,
    rawPath: url.pathname,
    rawQueryString: url.search.slice(1),
    headers,
    queryStringParameters: url.search === "" ? undefined : Object.fromEntries(url.searchParams),
    pathParameters: patternOf(routeKey).exec(`${method} ${url.pathname}`)?.groups,
    requestContext: { ...context, http, routeKey, harness: "$default", domainName: url.host, requestId: randomUUID() },
    body: bytes.length > 0 ? bytes.toString(isBase64Encoded ? "base64" : "utf8") : undefined,
    isBase64Encoded,
  };
}

function replyOf(result: any): Reply {
  if (result?.statusCode === undefined) return { json: result ?? null };
  const body = Buffer.from(result.body ?? "", result.isBase64Encoded ? "base64" : "utf8");
  return { status: result.statusCode, headers: result.headers, body };
}
