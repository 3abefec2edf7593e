import { describe, expect, it } from "vitest";
import { SECRETS } from "../../../shared/kubernetes/resources.ts";
import { MINUTE } from "../../../shared/base/time.ts";
import { prometheus, vector, web, world } from "./world.ts";

const TOKEN = 'hunter2 "and"/more+<x>';
const args = [{ name: "token", valueFrom: { secretKeyRef: { name: "api", key: "token" } } }];
const secret = (namespace: string, token: string) => ({
  metadata: { namespace, name: "api" },
  data: { token: btoa(token) },
});
const withToken = (fields: object = {}) =>
  web("a", { provider: { web: { url: "http://metrics.invalid", body: "{{args.token}}", method: "POST" } }, ...fields });

describe("secretKeyRef", () => {
  it("is read from the run's namespace, afresh for each measurement", async () => {
    const sent: unknown[] = [];
    const { cluster, finish } = world({
      answer: ({ body }) => (cluster.put(SECRETS, secret("shop", "second")), sent.push(body)),
    });
    cluster.put(SECRETS, secret("shop", "first"));
    await finish({ args, metrics: [withToken({ interval: "1m", count: 2 })] });
    expect(sent).toEqual(["first", "second"]);
  });

  it("ends the run as Error at once, delay or not, if only another namespace has the Secret", async () => {
    const { sim, cluster, start, status } = world();
    cluster.put(SECRETS, secret("billing", TOKEN));
    await start({ args, metrics: [withToken({ initialDelay: "1h" })] });
    await sim.runFor(MINUTE);
    expect(status().phase).toBe("Error");
    expect(status().message).toMatch(
      /^Unable to resolve metric arguments: Secret "api" is not found in namespace "shop"/,
    );
  });

  it("names a key that the Secret lacks", async () => {
    const { finish } = world({ secrets: [{ name: "api", data: {} }] });
    expect((await finish({ args, metrics: [withToken()] })).message).toBe(
      "Unable to resolve metric arguments: key 'token' does not exist in secret 'api'",
    );
  });

  it("waits for a cluster that is down, and says so on the run", async () => {
    const { sim, cluster, start, id, status } = world();
    cluster.put(SECRETS, secret("shop", TOKEN));
    cluster.refuse = () => "Unreachable";
    await start({ args, metrics: [withToken()] });
    await sim.runFor(MINUTE);
    expect(sim.run(id)!.fault).toContain('cluster "prod"');
    cluster.refuse = () => undefined;
    await sim.runUntil();
    expect(status().phase).toBe("Successful");
  });

  it.each<[string, object, (sent: string) => unknown, string?]>([
    ["echoed as the result", withToken({ successCondition: "false" }), (sent) => ({ sent })],
    ["echoed in an error", withToken(), (sent) => new Error(`refused ${encodeURIComponent(sent)} ${btoa(sent)}`)],
    [
      "in a query",
      prometheus("a", { provider: { prometheus: { address: "http://p.invalid", query: "{{args.token}}" } } }),
      () => vector(),
    ],
    ["in a broken condition", withToken({ successCondition: "result > '{{args.token}}'" }), () => 1],
    [
      "cut short in a quotation",
      withToken({ successCondition: "result > '{{args.token}}'" }),
      () => 1,
      "hunter2".repeat(200),
    ],
    ["where a long value is cut", withToken({ successCondition: "false" }), (sent) => "x".repeat(2038) + sent],
  ])("is neither stored nor published when it is %s", async (_, metric, reply, token = TOKEN) => {
    const { sim, finish } = world({
      secrets: [{ name: "api", data: { token } }],
      answer: ({ body = "" }) => reply(body),
    });
    const written: unknown[] = [];
    sim.store.observers.push((item) => written.push(item));
    await finish({ args, metrics: [metric] });
    const everything = JSON.stringify([written, sim.published]);
    expect(everything).toContain("*****");
    expect(everything).not.toContain("hunter2");
    expect(everything).not.toContain(btoa(token));
  });
});

describe("a Secret that is a whole URL", () => {
  const url = "http://hooks.invalid/hook/hunter2+x/y?key=s3cr%2Fet&a=1";
  const metric = web("a", {
    successCondition: "result == 1",
    provider: { web: { url: "{{args.token}}", jsonPath: "{[*]}" } },
  });
  const everyCharacter = (text: string, escape: (hex: string) => string) =>
    Array.from(text, (character) => escape(character.charCodeAt(0).toString(16))).join("");

  it.each<[string, unknown]>([
    ["there is no data", []],
    ["its path is echoed", new Error("no route for /hook/hunter2+x/y")],
    ["its path is echoed with JSON's slashes", new Error(String.raw`{"path":"\/hook\/hunter2+x\/y"}`)],
    ["one segment is the result", ["unknown token hunter2+x"]],
    ["a parameter is echoed decoded", new Error("bad key s3cr/et")],
    ["it is escaped twice", new Error(encodeURIComponent(encodeURIComponent(url)))],
    ["it is in HTML", new Error("<p>hunter2&#43;x s3cr&#x2F;et</p>")],
    ["it is in Unicode escapes", new Error(everyCharacter("hunter2+x", (hex) => `\\u00${hex}`))],
  ])("has no part stored or published when %s", async (_, reply) => {
    const { sim, finish } = world({ secrets: [{ name: "api", data: { token: url } }], answer: () => reply });
    const written: unknown[] = [];
    sim.store.observers.push((item) => written.push(item));
    await finish({ args, metrics: [metric] });
    const everything = JSON.stringify([written, sim.published]);
    expect(everything).toContain("*****");
    expect(everything).not.toMatch(/hunter2|s3cr|u0068/);
  });
});
