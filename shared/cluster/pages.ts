import { parseResponse, JSON_TYPE, metadataAs, sendWithThrottleRetry, type BoundConnection } from "./api-call.ts";
import { isClusterError, type KubernetesObject, type Resource, type Selection } from "./cluster.ts";
import { describeTarget, pathOf } from "./paths.ts";
import { parseStatus } from "./refusal.ts";

const PAGE_SIZE = 250;
const MAX_RESTARTS = 3;

interface ListAnswer {
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
  readonly items: readonly Pick<KubernetesObject, "metadata">[] | null;
}

interface Page {
  /** Without those that an earlier page had. */
  readonly objects: readonly KubernetesObject[];
  readonly resourceVersion?: string;
}

/** A list, with only one page of it in memory. */
export async function* pagesOf(bound: BoundConnection, resource: Resource, selection: Selection): AsyncIterable<Page> {
  const { namespace, labelSelector, fieldSelector, metadataOnly } = selection;
  const action = `list ${describeTarget(resource, { namespace })}`;
  const headers = { accept: metadataOnly ? metadataAs("PartialObjectMetadataList") : JSON_TYPE };
  const seen = new Set<string>();
  const isNew = ({ metadata }: Pick<KubernetesObject, "metadata">): boolean =>
    seen.size < seen.add(`${metadata.namespace ?? ""}/${metadata.name}`).size;

  let [limit, restarts] = [PAGE_SIZE, 0];
  for (let token: string | undefined; ;) {
    const query = { labelSelector, fieldSelector, limit, continue: token };
    const path = pathOf(bound.connection.cluster, resource, { namespace }, query);
    const response = await sendWithThrottleRetry(bound, action, { method: "GET", path, headers }).catch((error: unknown) => {
      if (isClusterError(error, "TooLarge") && limit > 1) return undefined;
      throw error;
    });
    if (!response) {
      limit = Math.ceil(limit / 8);
    } else if (response.status === 410 && restarts++ < MAX_RESTARTS) {
      // The server usually offers a token that goes on from the same key. Without one, start over.
      token = parseStatus(response)?.metadata?.continue;
    } else {
      const { items, metadata } = parseResponse(bound, action, response, "items") as ListAnswer;
      // The items of a list of a built-in type do not say what they are.
      const type = { apiVersion: resource.apiVersion, kind: resource.kind };
      const objects = (items ?? []).filter(isNew).map((item) => ({ ...item, ...type }));
      yield { objects, resourceVersion: metadata?.resourceVersion };
      token = metadata?.continue;
      if (!token) return;
    }
  }
}
