import { CLUSTER_ROUTES } from "../../../functions/api/cluster-routes.ts";
import { RECOMMENDATIONS_ROUTE } from "../../../functions/api/recommendation-endpoints.ts";
import { ROUTES } from "../../../functions/api/routes.ts";
import { messageOf } from "../../../shared/errors.ts";
import { isObject } from "../../../shared/json.ts";
import { NONE, runId } from "../../../shared/kinds/run-id.ts";
import { ApiError, type Endpoint, type Route, type WebRequest, type WebResponse } from "../../../shared/web/route.ts";
import type { Transport } from "../../api-client.ts";
import { httpTransport } from "../../remote/transport.ts";

/** All that the browser can reach with the user's signature. A cluster's hook token is a GET too, and is not here. */
const READS = [ROUTES.list, ROUTES.listScope, ROUTES.get, CLUSTER_ROUTES.list, RECOMMENDATIONS_ROUTE];

/** The API's read routes, answered by the API at `url`, and one route that says where that is. */
export function relayEndpoints(url: string): Endpoint[] {
  const transport = httpTransport(url);
  return [
    ...READS.map((route) => ({ ...route, answer: (request: WebRequest) => relay(transport, route, request) })),
    {
      method: "GET",
      path: "/v1/source",
      access: "open",
      answer: () => Promise.resolve({ status: 200, body: { url } }),
    },
  ];
}

async function relay(transport: Transport, route: Route, { params, query }: WebRequest): Promise<WebResponse> {
  // Each segment must be fit for an id, so that none such as ".." can lead to another route.
  runId({ cluster: NONE, namespace: NONE, kind: NONE, name: NONE, occasion: NONE, ...params });
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => params[name] ?? NONE);
  const response = await transport({ method: "GET", path, query: Object.fromEntries(query) }).catch(
    (cause: unknown) => {
      throw new ApiError(502, messageOf(cause), { cause });
    },
  );
  if (!isObject(response.body)) throw new ApiError(502, "the reply is not from podless. Is the URL right?");
  return response;
}
