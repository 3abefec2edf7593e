import { MINUTE, SECOND } from "../units/time.ts";
import { parseResponse, metadataAs, type BoundConnection } from "./api-call.ts";
import type { KubernetesObject, Resource, Selection, WatchEvent } from "./cluster.ts";
import { pagesOf } from "./pages.ts";
import { describeTarget, pathOf } from "./paths.ts";
import { responseError } from "./refusal.ts";

const WATCH_MS = 5 * MINUTE;

export async function* watchEvents(
  bound: BoundConnection,
  resource: Resource,
  selection: Selection,
  since?: string,
): AsyncIterable<WatchEvent> {
  let resourceVersion = since;
  if (since === undefined) {
    // A watch from no version would list too, but an API server refuses that on an etcd that is a little too old.
    for await (const page of pagesOf(bound, resource, { ...selection, metadataOnly: true })) {
      resourceVersion ??= page.resourceVersion;
      yield* page.objects.map(({ metadata: { namespace, name } }) => ({ changed: { namespace, name } }));
    }
    yield { resumeFrom: resourceVersion };
  }

  const { connection, signal } = bound;
  const { namespace, labelSelector, fieldSelector } = selection;
  const action = `watch ${describeTarget(resource, { namespace })}`;
  const query = { watch: 1, allowWatchBookmarks: 1, timeoutSeconds: WATCH_MS / SECOND, resourceVersion };
  const path = pathOf(connection.cluster, resource, { namespace }, { ...query, labelSelector, fieldSelector });
  const headers = { accept: metadataAs("PartialObjectMetadata") };
  // Our own deadline only ends a watch whose server has gone without a word.
  const request = { method: "GET", path, headers, timeoutMs: WATCH_MS + 30 * SECOND } as const;

  for await (const body of linesOf(connection.stream(action, request, signal))) {
    const { type, object } = parseResponse(bound, action, { status: 200, body }, "object") as {
      type: string;
      object: KubernetesObject;
    };
    if (type === "ERROR")
      throw responseError(connection.cluster, action, { status: Number(object.code), body: JSON.stringify(object) });
    const { metadata } = object;
    const changed = type === "BOOKMARK" ? undefined : { namespace: metadata.namespace, name: metadata.name };
    yield { changed, resumeFrom: metadata.resourceVersion };
  }
}

/** A last line that has no end was cut off with the connection, and is dropped. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncIterable<string> {
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}
