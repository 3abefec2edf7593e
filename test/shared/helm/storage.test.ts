import { describe, expect, it } from "vitest";
import { CONFIG_MAPS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { decodeRelease, MAX_RELEASE_BYTES, withLastRuns } from "../../../shared/helm/payload.ts";
import { latestRevision, readRelease } from "../../../shared/helm/storage.ts";
import { pack, realSecret, releaseIn, storageObject, unpack } from "../../functions/helm-test/releases.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";

const lastRun = { started_at: "2030-01-01T00:00:00.000Z", completed_at: "2030-01-01T00:00:01.000Z", phase: "Failed" };
const demo = { namespace: "shop", release: "demo" };
const plain = unpack(atob(realSecret("helm4-passed").data.release));

describe.each(["helm3-installed", "helm3-passed", "helm3-failed", "helm4-installed", "helm4-passed", "helm4-failed"])(
  "%s",
  (name) => {
    it("is read, and written back with one last_run changed and nothing else", async () => {
      const cluster = new FakeCluster();
      const before = cluster.put(SECRETS, realSecret(name));
      const revision = await latestRevision(cluster, { ...demo, namespace: before.metadata.namespace! });
      const { release, saveLastRuns } = (await readRelease(cluster, revision!))!;
      expect(release).toMatchObject({
        version: 1,
        status: "deployed",
        chart: { name: "hook-sampler", version: "0.1.0" },
        hooks: { length: 7 },
      });

      await saveLastRuns(new Map([[2, lastRun]]));
      const after = cluster.peek(SECRETS, before.metadata);
      const expected = releaseIn(before);
      expected.hooks[2].last_run = lastRun;
      expect(JSON.stringify(releaseIn(after))).toBe(JSON.stringify(expected));
      expect([after.type, after.metadata.labels]).toEqual([before.type, before.metadata.labels]);
      await expect(saveLastRuns(new Map([[3, lastRun]]))).rejects.toMatchObject({ reason: "Conflict" });
    });
  },
);

describe("a payload", () => {
  it("may be plain JSON, with any spacing", () => {
    const spaced = JSON.stringify(JSON.parse(plain), null, 2) + "\n";
    expect(decodeRelease(Buffer.from(spaced).toString("base64"))).toEqual(decodeRelease(pack(plain)));
  });

  it("keeps its values byte for byte, even those that JavaScript would change", () => {
    const values = String.raw`{"config":{"b":1.0,"2":9007199254740993,"hooks":["\u003c\\"]},`;
    expect(unpack(withLastRuns(pack(values + plain.slice(1)), new Map([[0, lastRun]])))).toContain(values);
  });

  it.each([
    ["it is not base64", "H4sI*"],
    ["its gzip data is corrupt", pack(plain).slice(0, 400)],
    ["it is not the JSON of a release", pack(plain.slice(0, -1))],
    ["it is not the JSON of a release", pack(`${plain}{}`)],
    ["it is not the JSON of a release", ""],
    ["chart.metadata is missing or malformed", pack(plain.replace('"chart"', '"other"'))],
    ["hooks[1].weight is missing or malformed", pack(plain.replace('"weight":-5', '"weight":"x"'))],
    ['its "hooks" is larger than the limit of 8 MiB', pack(`{"hooks":"${"a".repeat(9 * 2 ** 20)}"}`)],
    ["it unpacks to more than the limit of 64 MiB", bomb()],
  ])("is refused: %s", (cause, payload) => {
    expect(() => decodeRelease(payload)).toThrow(cause);
  });
});

describe("the latest revision", () => {
  it("is the highest by number, whatever its status, and no copy under another name", async () => {
    const cluster = new FakeCluster();
    for (const version of [9, 10]) cluster.put(SECRETS, storageObject({ version, status: "failed" }));
    cluster.put(SECRETS, storageObject({ name: "demo-2", version: 12 }));
    cluster.put(SECRETS, { metadata: { ...storageObject({ version: 11 }).metadata, name: "backup" } });
    cluster.put(CONFIG_MAPS, storageObject({ version: 13, driver: "configmap" }));
    expect(await latestRevision(cluster, demo)).toMatchObject({ driver: "secret", version: 10, status: "failed" });
    expect(await latestRevision(cluster, { ...demo, driver: "configmap" })).toMatchObject({ version: 13 });
  });

  it("must hold the release that its name says", async () => {
    const cluster = new FakeCluster();
    cluster.put(SECRETS, { ...storageObject({ version: 2 }), data: storageObject().data });
    await expect(readRelease(cluster, (await latestRevision(cluster, demo))!)).rejects.toThrow(
      "another release or revision",
    );
  });
});

/** Gzip members may follow one another, so this takes no time to make. */
function bomb() {
  const megabyte = Buffer.from(pack(Buffer.alloc(2 ** 20, " ")), "base64");
  return Buffer.concat(Array(MAX_RELEASE_BYTES / 2 ** 20 + 1).fill(megabyte)).toString("base64");
}
