import { afterEach, describe, expect, it, vi } from "vitest";
import { MINUTE } from "../../../shared/base/time.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { connectWith } from "../../../shared/controller/connect.ts";
import { accessFromLogin } from "../../../shared/kubernetes/access.ts";
import { isOutage } from "../../../shared/kubernetes/errors.ts";
import { NODES, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { collect, namesOf, NEVER, prodConfig } from "./local.ts";

const NODE = { name: "a" };
const node = (name: string) => ({ metadata: { name } });
const page = (names: string[], next?: string) => ({ json: { metadata: { continue: next }, items: names.map(node) } });
const failure = (status: number, fields = {}) => ({ status, json: { kind: "Status", message: "no", ...fields } });

let server: HttpServer;
afterEach(async () => {
  vi.useRealTimers();
  await server.stop();
});

/** Each look-up of credentials gives the next token, starting with "token-1". */
async function clusterThat(
  answer: Parameters<typeof startHttpServer>[0],
  { callMs = 20_000, signal = NEVER, prefix = "" } = {},
) {
  server = await startHttpServer(answer);
  let lookups = 0;
  const cluster = { server: server.url + prefix, "insecure-skip-tls-verify": true };
  const access = () => accessFromLogin({ cluster, user: { token: `token-${++lookups}` } }, Date.now() + 10 * MINUTE);
  return connectWith(prodConfig(), access, { callMs })("prod", signal);
}

const inTurn =
  (...replies: object[]) =>
  () =>
    replies.shift();
const tokensSent = () => server.requests.map(({ headers }) => headers.authorization?.replace("Bearer ", ""));

function skipAhead(milliseconds: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + milliseconds, shouldAdvanceTime: true });
}

describe("a list", () => {
  it("goes on with the token that a 410 offers", async () => {
    const cluster = await clusterThat(
      inTurn(page(["a"], "old"), failure(410, { metadata: { continue: "new" } }), page(["b"])),
    );
    expect(await namesOf(cluster.list(NODES))).toEqual(["a", "b"]);
    expect(server.requests.map(({ url }) => url.searchParams.get("continue"))).toEqual([null, "old", "new"]);
  });

  it("starts over after a 410 that offers none, and gives no object twice", async () => {
    const cluster = await clusterThat(
      inTurn(page(["a", "b"], "old"), failure(410), page(["a"], "x"), page([], "y"), page(["b", "c"])),
    );
    expect(await namesOf(cluster.list(NODES))).toEqual(["a", "b", "c"]);
  });

  it("fails, rather than seem complete, if it keeps expiring", async () => {
    const cluster = await clusterThat(({ url }) =>
      url.searchParams.has("continue") ? failure(410) : page(["a"], "old"),
    );
    await expect(collect(cluster.list(NODES))).rejects.toMatchObject({ reason: "Conflict" });
  });

  it("asks for smaller pages when one is too large to hold", async () => {
    const cluster = await clusterThat(inTurn({ body: Buffer.alloc(33 * 2 ** 20) }, page(["a"])));
    expect(await namesOf(cluster.list(NODES))).toEqual(["a"]);
    expect(server.requests.map(({ url }) => url.searchParams.get("limit"))).toEqual(["250", "32"]);
  });
});

describe("a call", () => {
  it("is tried again after a 429", async () => {
    const cluster = await clusterThat(
      inTurn({ ...failure(429), headers: { "retry-after": "0" } }, { json: node("a") }),
    );
    expect(await cluster.patch(NODES, NODE, {})).toEqual(node("a"));
  });

  it.each(["60", "Fri, 01 Jan 2100 00:00:00 GMT"])("does not sit out a Retry-After of %s", async (wait) => {
    const cluster = await clusterThat(() => ({ ...failure(429), headers: { "retry-after": wait } }));
    await expect(cluster.get(NODES, NODE)).rejects.toThrow('cannot get nodes "a": the API server is throttling us');
    expect(server.requests).toHaveLength(1);
  });

  it("reuses its connection, and is sent again when that has gone stale", async () => {
    const used = new Set();
    const cluster = await clusterThat((_, { socket }) => {
      if (used.has(socket)) return void socket?.destroy();
      used.add(socket);
      return { json: node("a") };
    });
    await cluster.get(NODES, NODE);
    expect(await cluster.create(NODES, undefined, node("a"))).toEqual(node("a"));
    expect(server.requests.map(({ method }) => method)).toEqual(["GET", "POST", "POST"]);
  });

  it("does not trust a connection that idled through a freeze", async () => {
    const used = new Set();
    const cluster = await clusterThat((_, { socket }) => (used.add(socket), { json: node("a") }));
    await cluster.get(NODES, NODE);
    skipAhead(6 * MINUTE);
    await cluster.get(NODES, NODE);
    expect(used.size).toBe(2);
  });

  it("keeps the path that a gateway puts before the API", async () => {
    const cluster = await clusterThat(() => ({ json: node("a") }), { prefix: "/k8s/clusters/c-1/" });
    await cluster.get(NODES, NODE);
    expect(server.requests[0]?.target).toBe("/k8s/clusters/c-1/api/v1/nodes/a");
  });

  it("does not quote an answer that it cannot read", async () => {
    const cluster = await clusterThat(() => ({ body: '{"data": {"password": hunter2' }));
    await expect(cluster.get(SECRETS, { namespace: "shop", name: "db" })).rejects.toThrow(
      /^cluster "prod": cannot get secrets "db" in namespace "shop": the answer is not from a Kubernetes API server$/,
    );
  });

  it("does not take a gateway's own 404 for an object or a type that is gone", async () => {
    const cluster = await clusterThat(() => ({ status: 404, body: "<html>no such route</html>" }));
    await expect(cluster.get(NODES, NODE)).rejects.toMatchObject({ reason: "Unavailable" });
    await expect(cluster.resource("v1", "Node")).rejects.toMatchObject({ reason: "Unavailable" });
  });

  it("ends with its signal, which is no outage", async () => {
    const step = new AbortController();
    const cluster = await clusterThat(
      () => {
        step.abort();
        return undefined;
      },
      { signal: step.signal },
    );
    const error = await cluster.get(NODES, NODE).catch((thrown: unknown) => thrown);
    expect(error).toMatchObject({ reason: "Interrupted" });
    expect(isOutage(error)).toBe(false);
  });
});

describe("a fleet", () => {
  it("keeps sockets to the fifty clusters used last, and the credentials of all", async () => {
    const open = new Set();
    server = await startHttpServer((_, { socket }) => {
      open.add(socket!.once("close", () => open.delete(socket)));
      return { json: node("a") };
    });
    let lookups = 0;
    const cluster = { server: server.url, "insecure-skip-tls-verify": true };
    const access = () => accessFromLogin({ cluster, user: { token: `token-${++lookups}` } }, Infinity);
    const names = Array.from({ length: 80 }, (_, index) => `c${index}`);
    const clusters = Object.fromEntries(names.map((name) => [name, {}]));
    const connect = connectWith(configSchema.parse({ clusters }), access);

    for (const name of [...names, "c0"]) await (await connect(name, NEVER)).get(NODES, NODE);

    await vi.waitFor(() => expect(open.size).toBe(50));
    expect(lookups).toBe(80);
  });
});

describe("credentials", () => {
  it("are looked up once for calls made together, and again when they are due", async () => {
    const cluster = await clusterThat(() => ({ json: node("a") }));
    await Promise.all([cluster.get(NODES, NODE), cluster.get(NODES, NODE)]);
    skipAhead(11 * MINUTE);
    await cluster.get(NODES, NODE);
    expect(tokensSent()).toEqual(["token-1", "token-1", "token-2"]);
  });

  it("are looked up again after a 401, once", async () => {
    const cluster = await clusterThat(inTurn(failure(401), { json: node("a") }, failure(401), failure(401)));
    expect(await cluster.get(NODES, NODE)).toEqual(node("a"));
    await expect(cluster.get(NODES, NODE)).rejects.toMatchObject({ reason: "Unauthorized" });
    expect(tokensSent()).toEqual(["token-1", "token-2", "token-2", "token-3"]);
  });
});

describe("a raw request", () => {
  it("cannot choose who is calling", async () => {
    const cluster = await clusterThat(() => ({}));
    const headers = { Authorization: "Bearer mine", "Impersonate-Group": "system:masters", "X-Scope-OrgID": "shop" };
    await cluster.request({ method: "GET", path: "/proxy", headers });
    expect(server.requests[0]?.headers).toMatchObject({ authorization: "Bearer token-1", "x-scope-orgid": "shop" });
    expect(server.requests[0]?.headers).not.toHaveProperty("impersonate-group");
  });

  it.each([401, 429])("gives a proxied Service's %i as it came", async (status) => {
    const cluster = await clusterThat(() => ({ status, body: "not now" }));
    expect(await cluster.request({ method: "GET", path: "/proxy" })).toMatchObject({ status, body: "not now" });
    expect(server.requests).toHaveLength(1);
  });

  it("is cut off at its limit, and its error leaves out the query", async () => {
    const cluster = await clusterThat(() => ({ body: "12345" }));
    await expect(cluster.request({ method: "GET", path: "/proxy?key=hunter2", maxBytes: 4 })).rejects.toThrow(
      /^cluster "prod": cannot GET \/proxy: the response is larger than 4 bytes$/,
    );
  });

  it("cannot put the cluster to rest by timing out", async () => {
    const cluster = await clusterThat(({ target }) => (target === "/slow" ? undefined : { json: node("a") }));
    for (let tries = 0; tries < 4; tries++) {
      await expect(cluster.request({ method: "GET", path: "/slow", timeoutMs: 20 })).rejects.toMatchObject({
        reason: "Interrupted",
      });
    }
    expect(await cluster.get(NODES, NODE)).toEqual(node("a"));
  });
});

describe("a cluster that keeps timing out", () => {
  it("fails at once for a while, and is then tried again", async () => {
    let down = true;
    const cluster = await clusterThat(() => (down ? undefined : {}), { callMs: 50 });
    const call = (timeoutMs?: number) => cluster.request({ method: "GET", path: "/api", timeoutMs });
    for (let tries = 0; tries < 3; tries++)
      await expect(call()).rejects.toThrow(`no answer from ${server.url} within 50ms`);
    down = false;
    await expect(call()).rejects.toMatchObject({
      reason: "Unreachable",
      message: expect.stringContaining("keeps timing out"),
    });
    skipAhead(MINUTE);
    expect((await call(20_000)).status).toBe(200);
    expect((await call(20_000)).status).toBe(200);
  });
});
