import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { loopbackCertificate } from "../../lab/certificates.ts";
import { eventually } from "../../lab/eventually.ts";
import { lacks } from "../../lab/programs.ts";
import { failureOf, networkFor, serve } from "./caller.ts";

describe("a request", () => {
  it("carries its method, headers and body as UTF-8, and gives any status back", async () => {
    const server = await serve(() => ({ status: 418, body: "\ufefftéa" }));
    const headers = { "X-Team": "köln\n", Host: "elsewhere", "Content-Length": "1" };
    const response = await networkFor().send(`${server.url}/a?b=c`, { method: "PUT", headers, body: "naïve" });

    expect(response).toMatchObject({ status: 418, body: "téa" });
    const [seen] = server.requests;
    expect(seen).toMatchObject({ method: "PUT", target: "/a?b=c", body: "naïve" });
    expect(Buffer.from(String(seen!.headers["x-team"]), "latin1").toString()).toBe("köln");
    expect(seen!.headers.host).toBe(`127.0.0.1:${server.port}`);
  });

  it.each([
    [{ url: "prometheus:9090" }, "not a URL that starts with http://"],
    [{ url: "file:///tmp/x" }, "not a URL that starts with http://"],
    [{ url: "http:///path" }, "not a URL that starts with http://"],
    [{ method: "GET /x" }, "is not an HTTP method"],
    [{ headers: { "X-A": "1\r\nX-B: 2" } }, "X-A has a line break"],
    [{ headers: { "Authorization: Bearer abc": "" } }, "a header's name has"],
    [{ authentication: { basicAuth: { username: "me" } } }, "basic auth setup: password"],
  ])("is refused unsent when it has %j", async (request, message) => {
    const server = await serve(() => ({}));
    await expect(networkFor().send(server.url, request)).rejects.toThrow(message);
    expect(server.requests).toEqual([]);
  });

  it("sends a user and password, given as fields or in the URL", async () => {
    const server = await serve(({ headers }) => ({ body: atob(headers.authorization!.slice("Basic ".length)) }));
    const { send } = networkFor();
    const basicAuth = { username: "me", password: "a:b" };
    expect((await send(server.url, { authentication: { basicAuth } })).body).toBe("me:a:b");
    expect((await send(server.url.replace("//", "//me:p%40ss@"))).body).toBe("me:p@ss");
  });

  it("says so when a name does not resolve, or nothing listens", async () => {
    const server = await serve(() => ({}));
    await server.stop();
    const { send } = networkFor();
    await expect(send("http://metrics.example.com")).rejects.toThrow("http://metrics.example.com was not found in DNS");
    await expect(send(server.url)).rejects.toThrow(`${server.url} refused the connection`);
  });

  it("is sent again when a kept socket turns out to be dead, but not when a new one is", async () => {
    const used = new WeakSet();
    const server = await serve(({ target }, { socket }) => {
      if (used.has(socket!) || target === "/always") return void socket!.destroy();
      used.add(socket!);
      return { body: "fresh" };
    });
    const { send } = networkFor();
    await send(server.url);
    expect((await send(server.url, { method: "POST", body: "x" })).body).toBe("fresh");
    expect(server.requests).toHaveLength(3);
    await expect(send(`${server.url}/always`)).rejects.toThrow("closed the connection");
    expect(server.requests).toHaveLength(5);
  });

  it.skipIf(lacks("openssl"))("trusts no unknown certificate unless insecure, even after one that was", async () => {
    const server = await serve(() => ({ body: "ok" }), { tls: await loopbackCertificate() });
    const { send } = networkFor();
    expect((await send(server.url, { insecure: true })).body).toBe("ok");
    await expect(send(server.url)).rejects.toThrow("certificate that is not trusted");
  });
});

describe("a reply", () => {
  const gzipped = (body: Uint8Array) => ({ headers: { "content-encoding": "gzip" }, body });

  it("is decompressed", async () => {
    const server = await serve(() => gzipped(gzipSync("hello")));
    expect((await networkFor().send(server.url)).body).toBe("hello");
  });

  it("is refused if it is cut short, compressed or not", async () => {
    const server = await serve(({ target }, response) => {
      if (target === "/gzip") return gzipped(gzipSync("0.99, 0.98, 0.2").subarray(0, 20));
      response.writeHead(200, { "content-length": "100" }).write("0.99", () => response.destroy());
      return undefined;
    });
    await expect(networkFor().send(`${server.url}/gzip`)).rejects.toThrow("cut short");
    await expect(networkFor().send(server.url)).rejects.toThrow("before its reply was complete");
  });

  it("is refused past the limit, before or after decompression, without being read to its end", async () => {
    const server = await serve(({ target }, response) => {
      if (target === "/bomb") return gzipped(gzipSync(Buffer.alloc(9 * 2 ** 20)));
      response.write(Buffer.alloc(9 * 2 ** 20));
      return undefined;
    });
    await expect(networkFor().send(`${server.url}/bomb`)).rejects.toThrow("more than 8 MiB");
    await expect(networkFor().send(`${server.url}/endless`)).rejects.toThrow("more than 8 MiB");
  });

  it("is refused if it is small but would parse into millions of values", async () => {
    const server = await serve(() => ({ body: `[${"{},".repeat(300_000)}{}]` }));
    await expect(networkFor().send(server.url)).rejects.toThrow("more than 524288 values");
  });

  it("is quoted briefly, on one line, and with no credential or part of one", async () => {
    const server = await serve(({ headers }) => ({
      body: `bad\n\x1b[2Jtoken ${headers.authorization!.slice(7)} ${JSON.stringify(headers["x-key"])} ${"x".repeat(250)} from-an-argument-and-long`,
    }));
    const headers = { authorization: "Bearer t0p-secret", "x-key": 'k"ey1' };
    const { quote, body } = await networkFor().send(
      server.url,
      { headers },
      { secrets: ["from-an-argument-and-long"] },
    );
    expect(quote(body)).toBe(`bad [2Jtoken ***** "*****" ${"x".repeat(250)} *****`);
    expect(quote("y".repeat(1000))).toHaveLength(300);
  });
});

describe("a server that asks us to slow down", () => {
  it.each([
    [429, { "retry-after": "120" }, 120_000],
    [429, { "retry-after": "Tue, 01 Dec 2026 14:00:45 GMT" }, 45_000],
    [429, { "x-ratelimit-reset": "37" }, 37_000],
    [429, { "x-ratelimit-reset": String(Date.parse("2026-12-01T14:01:00Z") / 1000) }, 60_000],
    [429, { "x-rate-limit-reset": String(Date.parse("2026-12-01T14:01:00Z")) }, 60_000],
    [429, { "retry-after": "soon", "ratelimit-reset": "5" }, 5000],
    [429, { "retry-after": "9999999" }, 3_600_000],
    [429, { "retry-after": "Tue, 01 Dec 2020 14:00:45 GMT" }, 0],
    [429, { "retry-after": "-5" }, undefined],
    [429, {}, undefined],
    [503, { "retry-after": "30" }, 30_000],
  ])("with %i and %j is left alone for %s ms", async (status, headers, wait) => {
    const server = await serve(() => ({ status, headers }));
    const error = await failureOf(networkFor().send(server.url));
    expect([error.message, error.retryAfterMs]).toEqual([`received non 2xx response code: ${status}`, wait]);
  });

  it("is not one that merely reports its rate limit", async () => {
    const server = await serve(() => ({ status: 503, headers: { "x-ratelimit-reset": "37" } }));
    expect((await networkFor().send(server.url)).status).toBe(503);
  });
});

describe("a redirect", () => {
  const redirecting = (status: number, location: string) =>
    serve(({ target }) => (target === "/" ? { status, headers: { location } } : { body: "there" }));
  const post = { method: "POST", body: "q=up", headers: { "x-key": "secret" } };

  it.each([
    [302, "GET", ""],
    [307, "POST", "q=up"],
  ])("%i within an origin is followed by %s, with the headers", async (status, method, body) => {
    const server = await redirecting(status, "/next");
    expect((await networkFor().send(server.url, post)).body).toBe("there");
    expect(server.requests[1]).toMatchObject({ method, body, target: "/next", headers: { "x-key": "secret" } });
  });

  it("to another origin takes no header, password or body along", async () => {
    const other = await serve(() => ({ body: "there" }));
    const { send } = networkFor();
    const authentication = { basicAuth: { username: "me", password: "secret" } };
    expect((await send((await redirecting(302, other.url)).url, { ...post, authentication })).body).toBe("there");
    await expect(send((await redirecting(308, other.url)).url, post)).rejects.toThrow("a body is not sent on");
    expect(other.requests.map(({ headers }) => Object.keys(headers).sort())).toEqual([
      ["accept-encoding", "connection", "host", "user-agent"],
    ]);
  });

  it("is not followed for ever, or out of HTTP", async () => {
    await expect(networkFor().send((await redirecting(302, "/")).url)).rejects.toThrow("more than 10 times");
    await expect(networkFor().send((await redirecting(302, "data:,1")).url)).rejects.toThrow("not HTTP");
  });
});

describe("a slow server", () => {
  const slow = () =>
    serve(({ target }, response) => {
      if (target === "/quick") return { body: "ok" };
      response.write("a start");
      return undefined;
    });

  it("has until the deadline for its whole body", async () => {
    const server = await slow();
    await expect(networkFor().send(server.url, { timeoutMs: 30 })).rejects.toThrow("did not answer within 30ms");
  });

  it("is given up when the step must end", async () => {
    const server = await slow();
    const { send, step } = networkFor();
    const failure = failureOf(send(server.url));
    await eventually(() => server.requests.length === 1);
    step.abort();
    expect((await failure).message).toContain("before the step had to end");
  });

  it("is not asked for a while after three timeouts, by that namespace alone", async () => {
    const server = await slow();
    const { send, clock } = networkFor();
    const timeOut = () => expect(send(server.url, { timeoutMs: 5 })).rejects.toThrow("did not answer");
    for (let round = 0; round < 3; round++) await timeOut();

    clock.now += 10_000;
    const error = await failureOf(send(`${server.url}/quick`));
    expect([error.message, error.retryAfterMs]).toEqual([expect.stringContaining("3 times in a row"), 20_000]);
    expect((await send(`${server.url}/quick`, {}, { namespace: "billing" })).body).toBe("ok");

    clock.now += 20_000;
    await send(`${server.url}/quick`);
    await timeOut();
    expect((await send(`${server.url}/quick`)).body).toBe("ok");
  });
});

describe("one run's impatience", () => {
  const hangsOrAnswers = () => serve(({ url }) => (url.pathname === "/slow" ? new Promise(() => {}) : { body: "ok" }));

  it("costs no other run an answer", async () => {
    const { url } = await hangsOrAnswers();
    const { send } = networkFor();
    await Promise.all([1, 2, 3].map(() => failureOf(send(`${url}/slow`, { timeoutMs: 20 }, { run: "a" }))));
    expect((await failureOf(send(`${url}/slow`, { timeoutMs: 20 }, { run: "b" }))).message).toContain("within 20ms");
    expect((await send(url, {}, { run: "b" })).body).toBe("ok");
  });

  it("is not counted when its deadline is what ended the wait", async () => {
    const server = await hangsOrAnswers();
    const { send, caller } = networkFor();
    const deadline = new AbortController();
    const context = { ...caller.context, signal: deadline.signal };
    const waiting = ["a", "b", "c"].map((run) => failureOf(send(`${server.url}/slow`, {}, { run, context })));
    await eventually(() => server.requests.length === 3);
    deadline.abort();
    await Promise.all(waiting);
    expect((await send(server.url, {}, { run: "d" })).body).toBe("ok");
  });

  it("shared by three runs, spares those that would wait just as long, and no others", async () => {
    const { url } = await hangsOrAnswers();
    const { send } = networkFor();
    await Promise.all(["a", "b", "c"].map((run) => failureOf(send(`${url}/slow`, { timeoutMs: 20 }, { run }))));
    expect((await failureOf(send(url, { timeoutMs: 20 }, { run: "d" }))).message).toContain("3 times in a row");
    expect((await send(url, {}, { run: "d" })).body).toBe("ok");
  });
});
