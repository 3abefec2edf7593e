import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import type { Log } from "../base/log.ts";
import { dispatch, type Endpoint } from "../server/endpoints.ts";

type HttpEvent = APIGatewayProxyEventV2 & { requestContext: { authorizer?: { iam?: { userArn?: string } } } };

type HttpHandler = (event: HttpEvent) => Promise<APIGatewayProxyStructuredResultV2>;

/** A Lambda handler for an HTTP API's payload 2.0, on its default stage. */
export function httpHandler(endpoints: readonly Endpoint[], log: Log): HttpHandler {
  return async ({ requestContext, rawPath, rawQueryString, headers, body = "", isBase64Encoded }) => {
    const incoming = {
      method: requestContext.http.method,
      path: rawPath,
      query: new URLSearchParams(rawQueryString),
      headers,
      body: isBase64Encoded ? Buffer.from(body, "base64").toString() : body,
      caller: requestContext.authorizer?.iam?.userArn ?? "anonymous",
    };
    const response = await dispatch(endpoints, incoming, log);
    return {
      statusCode: response.status,
      headers: { "content-type": "application/json" },
      body: JSON.stringify(response.body),
    };
  };
}
