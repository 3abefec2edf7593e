import { readFileSync } from "node:fs";
import { Agent, request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { parseAllDocuments } from "yaml";
import { eventually } from "./eventually.ts";

/** Names an object. Any whole object will do. */
interface Reference {
  apiVersion: string;
  kind: string;
  metadata?: { name?: string; namespace?: string };
}

/** An object, YAML with any number of documents, or a list of either. */
type Manifests = string | object | readonly (string | object)[];

/** As in `ref("batch/v1", "Job", "shop/smoke")` or `ref("v1", "Node", "node-1")`. */
export function ref(apiVersion: string, kind: string, path: string): Reference {
  const [name, namespace] = path.split("/").reverse();
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** The test's own hands in the cluster. It shares no code with the client that is under test. */
export function kubernetesAdmin(url: string, ca: string, token: string) {
  const agent = new Agent({ ca, keepAlive: true, maxSockets: 16 });
  const resources = new Map<string, { name: string; namespaced: boolean }>();

  /** Any call. A refusal is a result here, and an error in the methods below. */
  function request(method: string, path: string, body?: unknown, contentType = "application/json") {
    return new Promise<{ status: number; body: any }>((resolve, reject) => {
      const payload = Buffer.from(body === undefined ? "" : JSON.stringify(body));
      const headers = {
        authorization: `Bearer ${token}`,
        "content-type": contentType,
        "content-length": payload.length,
        "user-agent": "lab",
      };
      httpsRequest(url + path, { method, agent, headers }, (response) => {
        const isJson = response.headers["content-type"]?.includes("json");
        text(response)
          .then((reply) => resolve({ status: response.statusCode!, body: isJson ? JSON.parse(reply) : reply }))
          .catch(reject);
      })
        .on("error", reject)
        .end(payload);
    });
  }

  async function call(method: string, path: string, body?: unknown, contentType?: string) {
    const reply = await request(method, path, body, contentType);
    if (reply.status < 300) return reply.body;
    if (reply.status === 404 && (method === "GET" || method === "DELETE")) return undefined;
    throw new Error(`${method} ${path} gave ${reply.status}: ${reply.body?.message ?? reply.body}`);
  }

  async function collection({ apiVersion, kind }: Reference, namespace: string | undefined) {
    const base = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    if (!resources.has(`${base} ${kind}`)) {
      for (const resource of (await call("GET", base))?.resources ?? []) {
        if (!resource.name.includes("/")) resources.set(`${base} ${resource.kind}`, resource);
      }
    }
    const resource = resources.get(`${base} ${kind}`);
    if (!resource) throw new Error(`The cluster has no kind ${kind} in ${apiVersion}.`);
    return `${base}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ""}/${resource.name}`;
  }

  const home = (object: Reference) => collection(object, object.metadata?.namespace ?? "default");
  const pathOf = async (object: Reference) => `${await home(object)}/${object.metadata?.name}`;
  const merge = (path: string, patch: object) => call("PATCH", path, patch, "application/merge-patch+json");

  /** Server-side apply, in order. Gives the last object as stored. */
  async function apply(manifests: Manifests): Promise<any> {
    let stored;
    for (const object of objectsOf(manifests)) {
      const path = `${await pathOf(object)}?fieldManager=lab&force=true`;
      stored = await call("PATCH", path, object, "application/apply-patch+yaml");
    }
    return stored;
  }

  return {
    request,
    apply,
    create: async (object: object): Promise<any> => call("POST", await home(object as Reference), object),
    /** `undefined` if there is none. */
    get: async (object: Reference): Promise<any> => call("GET", await pathOf(object)),
    /** Without a namespace, in all of them. */
    list: async (apiVersion: string, kind: string, namespace?: string): Promise<any[]> =>
      (await call("GET", await collection({ apiVersion, kind }, namespace))).items.map((item: object) => ({
        apiVersion,
        kind,
        ...item,
      })),
    /** A JSON merge patch. */
    patch: async (object: Reference, patch: object): Promise<any> => merge(await pathOf(object), patch),
    /** Merges into `status` through the subresource, as a kubelet or a controller would. */
    patchStatus: async (object: Reference, status: object): Promise<any> =>
      merge(`${await pathOf(object)}/status`, { status }),
    /** With no grace period, since no kubelet will confirm. It is no error if there is none. */
    async delete(object: Reference) {
      await call("DELETE", await pathOf(object), { gracePeriodSeconds: 0, propagationPolicy: "Background" });
    },
    async createNamespaces(...names: string[]) {
      await apply(names.map((name) => ref("v1", "Namespace", name)));
    },
    /** Takes files' paths or objects, and waits until the kinds are served. */
    async installCrds(...sources: (string | object)[]) {
      const crds = objectsOf(sources.map((each) => (typeof each === "string" ? readFileSync(each, "utf8") : each)));
      await apply(crds);
      for (const { spec } of crds) {
        for (const version of spec.versions.filter(({ served }: any) => served)) {
          const type = { apiVersion: `${spec.group}/${version.name}`, kind: spec.names.kind };
          await eventually(async () => (await request("GET", await collection(type, undefined))).status === 200, {
            what: `${type.kind} to be served`,
          });
        }
      }
    },
  };
}

function objectsOf(manifests: Manifests): any[] {
  if (Array.isArray(manifests)) return manifests.flatMap(objectsOf);
  if (typeof manifests !== "string") return [manifests];
  return parseAllDocuments(manifests).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS({ maxAliasCount: -1 }) ?? [];
  });
}
