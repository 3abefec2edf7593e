import { describe, expect, it } from "vitest";
import { ingestEndpoints } from "../../../functions/ingest/endpoints.ts";
import { hookTokens } from "../../../shared/server/hook-token.ts";
import { configSchema } from "../../../shared/config/config.ts";
import type { BusEvent } from "../../../shared/engine/ports.ts";
import { messageSchema } from "../../../shared/engine/messages.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { recordingLog } from "../../shared/kubernetes/local.ts";

const hookKey = async () => "k".repeat(64);
const configWith = (versions?: number[]) =>
  configSchema.parse({ clusters: { prod: { hookTokens: versions }, staging: {} } });
const [TOKEN] = await hookTokens(configWith(), hookKey, "prod");
const [STAGING_TOKEN] = await hookTokens(configWith(), hookKey, "staging");
const ALLOWED = {
  status: 200,
  body: { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid: "u1", allowed: true } },
};
const stored = { metadata: { name: "canary-x7k2p", resourceVersion: "41" }, spec: { args: [{ value: "hunter2" }] } };

function review(fields: object = {}) {
  const kind = { group: "argoproj.io", version: "v1alpha1", kind: "AnalysisRun" };
  const request = {
    uid: "u1",
    kind,
    operation: "CREATE",
    namespace: "shop",
    object: stored,
    oldObject: null,
    ...fields,
  };
  return JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
}

async function post(
  body: string,
  { path = `/hooks/prod/${TOKEN}/changes`, config = configWith(), busIsDown = false } = {},
) {
  const events: BusEvent[] = [];
  const log = recordingLog();
  const publish = async (more: readonly BusEvent[]) => {
    if (busIsDown) throw new Error("throttled");
    events.push(...more);
  };
  const incoming = {
    method: "POST",
    path,
    query: new URLSearchParams("timeout=2s"),
    headers: {},
    body,
    caller: "anonymous",
  };
  const response = await dispatch(ingestEndpoints({ config, hookKey, publisher: { publish }, log }), incoming, log);
  return { response, events, log };
}

describe("the change feed", () => {
  it.each([
    ["a create with a generated name", {}, { exists: false }],
    ["an update", { operation: "UPDATE", oldObject: stored }, { exists: true, resourceVersion: "41" }],
    [
      "a delete of a whole collection",
      { operation: "DELETE", object: null, oldObject: stored },
      { exists: true, resourceVersion: "41" },
    ],
    ["another installation's write", { userInfo: { groups: ["podless:podless-2:analysis"] } }, { exists: false }],
  ])("allows %s, and publishes only its name", async (_, fields, before) => {
    const { response, events } = await post(review(fields));
    const object = { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisRun", namespace: "shop", name: "canary-x7k2p" };
    expect(response).toEqual(ALLOWED);
    expect(events).toEqual([
      { detailType: "Object Changed", detail: { type: "changed", cluster: "prod", object, before } },
    ]);
    expect(messageSchema.parse(events[0]?.detail)).toEqual(events[0]?.detail);
  });

  it.each([
    ["a dry run", { dryRun: true }],
    ["our own write", { userInfo: { groups: ["system:authenticated", "podless:podless:analysis"] } }],
    ["an object with no name", { object: "?" }],
  ])("allows %s, and publishes nothing", async (_, fields) => {
    expect(await post(review(fields))).toMatchObject({ response: ALLOWED, events: [] });
  });

  it("allows a write when the bus is down", async () => {
    const { response, log } = await post(review(), { busIsDown: true });
    expect(response).toEqual(ALLOWED);
    expect(log.lines).toEqual(["a change was not published, and waits for the resync"]);
  });

  it.each([
    ["a wrong token", `prod/${"0".repeat(64)}`],
    ["a part of the token", `prod/${TOKEN!.slice(0, -1)}`],
    ["a token of as many characters but more bytes", `prod/${"é".repeat(64)}`],
    ["another cluster's token", `prod/${STAGING_TOKEN}`],
    ["an unknown cluster", `constructor/${TOKEN}`],
  ])("answers %s with 401", async (_, middle) => {
    expect(await post(review(), { path: `/hooks/${middle}/changes` })).toMatchObject({
      response: { status: 401 },
      events: [],
    });
  });

  it.each([
    ["nothing", "", 400],
    ["half of a review", review().slice(0, 200), 400],
    ["another kind of object", '{"apiVersion": "v1", "kind": "Pod"}', 400],
    ["a name that no object has", review({ name: "a".repeat(254) }), 400],
    ["more than 4 MiB", review({ padding: "x".repeat(4 * 2 ** 20) }), 413],
  ])("refuses %s", async (_, body, status) => {
    expect(await post(body)).toMatchObject({ response: { status }, events: [] });
  });

  it("accepts an old token for as long as its version is listed", async () => {
    const [next] = await hookTokens(configWith([2, 1]), hookKey, "prod");
    const statusFor = async (token: string | undefined, versions: number[]) =>
      (await post(review(), { path: `/hooks/prod/${token}/changes`, config: configWith(versions) })).response.status;
    expect([await statusFor(TOKEN, [2, 1]), await statusFor(next, [2, 1])]).toEqual([200, 200]);
    expect([await statusFor(TOKEN, [2]), await statusFor(next, [2])]).toEqual([401, 200]);
  });
});
