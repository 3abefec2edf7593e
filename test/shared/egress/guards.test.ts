import { describe, expect, it } from "vitest";
import { checkedLookup, isPublic, refusePrivateLiteral } from "../../../shared/egress/sockets.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";
import { networkFor, serve } from "./caller.ts";

// Addresses in the first two groups are only classified. The one address that a test could dial is its own server's.

describe("an address", () => {
  it.each([
    ...["0.0.0.0", "10.1.2.3", "100.64.0.1", "127.9.9.9", "169.254.1.1", "172.16.0.1", "172.31.255.255"],
    ...["192.0.0.8", "192.168.1.1", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"],
    ...["::", "::1", "fe80::1", "fe80::1%eth0", "fec0::1", "fc00::1", "fd12::1", "ff02::1", "2001:db8::1"],
    ...["::ffff:10.0.0.1", "::ffff:7f00:1", "::a00:1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::", "2001::1"],
    ...["", "example.com", "0x7f.1"],
  ])("%j is not public", (address) => expect(isPublic(address)).toBe(false));

  it.each(["11.0.0.1", "172.32.0.1", "100.128.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::b00:1"])(
    "%s is public",
    (address) => expect(isPublic(address)).toBe(true),
  );

  it.each(["http://2130706433", "http://0x7f.1", "http://0177.0.0.1", "http://[::ffff:127.0.0.1]", "http://127.1."])(
    "written as %s is seen through",
    (url) => expect(() => refusePrivateLiteral(new URL(url))).toThrow("not a public address"),
  );
});

describe("a socket's look-up", () => {
  const lookUp = (...addresses: string[]) =>
    new Promise((resolve, reject) => {
      const resolver = async () => addresses.map((address) => ({ address, family: 4 }));
      const lookup = checkedLookup(new URL("http://a.example.com"), resolver, { publicOnly: true });
      lookup("a.example.com", { all: true }, (error, found) => (error ? reject(error) : resolve(found)));
    });

  it("gets the very addresses that were checked", async () => {
    expect(await lookUp("11.0.0.1")).toEqual([{ address: "11.0.0.1", family: 4 }]);
  });

  it("gets none if any is private", async () => {
    await expect(lookUp("11.0.0.1", "10.0.0.1")).rejects.toThrow("not a public address");
  });
});

describe("when deployed", () => {
  const names = ["listed.example.com", "rebound.example.com"];

  it("a private address is not reached, as a literal or by a name", async () => {
    const server = await serve(() => ({}));
    const { send } = networkFor({ deployed: true, names });
    await expect(send(server.url)).rejects.toThrow(
      `${server.url} is not a public address. To allow it, list it under egress`,
    );
    await expect(send(`http://rebound.example.com:${server.port}`)).rejects.toThrow("not a public address");
    expect(server.requests).toEqual([]);
  });

  it("a listed address is reached, with one look-up, and its port is part of it", async () => {
    const [listed, other] = [await serve(() => ({ body: "ok" })), await serve(() => ({}))];
    const { send, lookups } = networkFor({
      deployed: true,
      names,
      egress: [`http://listed.example.com:${listed.port}`],
    });
    expect((await send(`http://LISTED.example.com:${listed.port}/x`)).body).toBe("ok");
    expect(lookups).toEqual(["listed.example.com"]);
    await expect(send(`http://listed.example.com:${other.port}`)).rejects.toThrow("not a public address");
  });

  it("one cluster's list, and its open socket, do nothing for another", async () => {
    const server = await serve(() => ({}));
    const url = `http://listed.example.com:${server.port}`;
    const { send } = networkFor({ deployed: true, names, egress: [url], cluster: new FakeCluster() });
    await send(url);
    await expect(send(url, {}, { cluster: "other" })).rejects.toThrow("not a public address");
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    "/admin",
    "/metrics-admin",
    "/metrics/../admin",
    "/metrics/..%2Fadmin",
    "/metrics/a%2f%2e%2e%2f",
    "/metrics/..;/x",
  ])("a listed path does not allow %s", async (path) => {
    const server = await serve(() => ({}));
    const { send } = networkFor({ deployed: true, egress: [`${server.url}/metrics`] });
    await send(`${server.url}/metrics/api`);
    await expect(send(server.url + path)).rejects.toThrow("not a public address");
  });

  it("a redirect and a token URL are guarded too", async () => {
    const inner = await serve(() => ({}));
    const location = `http://rebound.example.com:${inner.port}`;
    const listed = await serve(() => ({ status: 302, headers: { location } }));
    const { send } = networkFor({ deployed: true, names, egress: [listed.url] });
    const oauth2 = { tokenUrl: inner.url, clientId: "id", clientSecret: "secret" };
    await expect(send(listed.url)).rejects.toThrow(`${location} is not a public address`);
    await expect(send(listed.url, { authentication: { oauth2 } })).rejects.toThrow(
      `${inner.url} is not a public address`,
    );
    expect(inner.requests).toEqual([]);
  });
});

it("on a laptop a private address is reached", async () => {
  const server = await serve(() => ({ body: "ok" }));
  const { send } = networkFor({ names: ["grafana.internal"] });
  expect((await send(`http://grafana.internal:${server.port}`)).body).toBe("ok");
});
