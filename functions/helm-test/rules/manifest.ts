import { parseAllDocuments, type ScalarTag } from "yaml";
import * as z from "zod";
import { isObject } from "../../../shared/base/json.ts";
import { quoted } from "../../../shared/base/text.ts";
import type { StoredHook } from "../../../shared/helm/payload.ts";
import type { DeletePolicy, HookRun } from "../../../shared/kinds/helm-test/status.ts";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { isPathSegment } from "../../../shared/kubernetes/paths.ts";
import { plainScalar } from "../../../shared/kubernetes/yaml-scalars.ts";
import { CannotTest } from "./progress.ts";

/** As much as a ConfigMap holds. */
const MAX_MANIFEST_CHARS = 1024 * 1024;
/** We look at a Job now and then, where Helm watches it, so a finished one must stay until we have seen it. */
const MIN_JOB_TTL_SECONDS = 120;
/** Hiding shorter values, such as "sh" or "Never", would garble the words around them. */
const MIN_HIDDEN_CHARS = 6;
const POLICIES: readonly DeletePolicy[] = ["before-hook-creation", "hook-succeeded", "hook-failed"];

/** Scalars are read as Helm reads them, so that the object is the one that Helm would create. */
const SCALAR_TAGS: ScalarTag[] = [
  ...["null", "bool", "int", "float"].map((name) => {
    return { tag: `tag:yaml.org,2002:${name}`, default: true, test: /^/, resolve: plainScalar };
  }),
  { tag: "tag:yaml.org,2002:binary", resolve: (text) => Buffer.from(text, "base64").toString() },
];

const manifestSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string().max(253).refine(isPathSegment),
    namespace: z.string().nullish(),
    annotations: z.record(z.string(), z.unknown()).nullish(),
  }),
});

export type HookManifest = z.output<typeof manifestSchema>;

/** The namespace in which hooks may be created, and the kinds that they may have. */
export interface HookPolicy {
  readonly namespace: string;
  readonly kinds: readonly Resource[];
}

/** Validates a hook, and returns its status entry and its object. Throws `CannotTest` if the policy forbids it. */
export function checkHook(
  stored: StoredHook,
  { namespace, kinds }: HookPolicy,
): { hook: HookRun; manifest: HookManifest } {
  const refuse = (cause: string): CannotTest => new CannotTest(`hook ${quoted(stored.name, 253)} ${cause}`);
  const given = parseManifest(stored.manifest, refuse);
  const { apiVersion, kind, metadata } = given;

  const resource = kinds.find((allowed) => allowed.apiVersion === apiVersion && allowed.kind === kind);
  if (!resource) {
    const allowed = kinds.map((each) => each.kind).join(", ");
    throw refuse(`is a ${quoted(kind)} of ${quoted(apiVersion)}, which helmTest.kinds does not allow: only ${allowed}`);
  }
  if (metadata.namespace && metadata.namespace !== namespace)
    throw refuse(`is for namespace ${quoted(metadata.namespace, 253)}, outside the release's namespace "${namespace}"`);

  const manifest = withLongerTtl(given);
  const named = stored.delete_policies?.length ? [...stored.delete_policies] : ["before-hook-creation"];
  // The next run must not trip over a Job that is only there because we kept it.
  if (manifest !== given) named.push("before-hook-creation");
  const deletePolicies = POLICIES.filter((policy) => named.includes(policy));
  return { hook: { apiVersion, kind, plural: resource.plural, name: metadata.name, deletePolicies }, manifest };
}

/** No message quotes the manifest, since a parser's complaint may be about the very line that holds a password. */
function parseManifest(text: string, refuse: (cause: string) => Error): HookManifest {
  if (text.length > MAX_MANIFEST_CHARS) throw refuse("has a manifest over the limit of 1 MiB");
  let values: unknown[];
  try {
    const options = {
      schema: "failsafe",
      customTags: SCALAR_TAGS,
      merge: true,
      uniqueKeys: false,
      logLevel: "silent",
    } as const;
    values = parseAllDocuments(text, options).map((document): unknown => {
      if (document.errors[0]) throw document.errors[0];
      // By way of JSON, as it will be sent, which also refuses an alias that refers to itself.
      return JSON.parse(JSON.stringify(document.toJS())) as unknown;
    });
  } catch {
    throw refuse("has a manifest that is not valid YAML");
  }
  const objects = values.filter((value) => value !== null);
  const { data } = manifestSchema.safeParse(objects[0]);
  if (!data || objects.length > 1) throw refuse("must be one object with an apiVersion, a kind and a metadata.name");
  return data;
}

function withLongerTtl(manifest: HookManifest): HookManifest {
  const { kind, spec } = manifest;
  if (kind !== "Job" || !isObject(spec)) return manifest;
  const ttl = spec.ttlSecondsAfterFinished;
  return typeof ttl === "number" && ttl < MIN_JOB_TTL_SECONDS
    ? { ...manifest, spec: { ...spec, ttlSecondsAfterFinished: MIN_JOB_TTL_SECONDS } }
    : manifest;
}

const HIDDEN = "[hidden]";
/** How the API server quotes what it refuses: text, which may have been cut off, or a whole structure. */
const QUOTED_VALUE = /((?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*(?:"|\\?$)|\S*[{[].*)/gs;

/** The API server and admission webhooks quote the manifests that they refuse, and those hold a release's values. */
export function redact(message: string, { apiVersion, kind, metadata, ...body }: HookManifest): string {
  const { name, namespace, ...rest } = metadata;
  const values = textsIn([rest, body])
    // The hook's own name and place are known, and the message needs them.
    .filter((value) => value.length >= MIN_HIDDEN_CHARS && !name.includes(value) && value !== namespace)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  return values.reduce((text, value) => text.replaceAll(value, HIDDEN), message.replace(QUOTED_VALUE, `$1${HIDDEN}`));
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
