import { describe, expect, it, onTestFinished } from "vitest";
import { newsOf } from "../../../functions/notifications/rules/match.ts";
import { noticeOf, TEST_NOTICE } from "../../../functions/notifications/rules/notice.ts";
import { sender } from "../../../functions/notifications/targets/targets.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { startHttpServer, type Received, type Reply } from "../../lab/http-server.ts";
import { COMMIT, event, REASON } from "./events.ts";

const NOW = Date.parse("2030-01-01T00:00:00Z");
const MARKUP = "<!channel> @here <@U123> <at>all</at> [a](http://127.0.0.1/x) *b* ``` #12";

async function served(answer: (request: Received) => Reply = () => ({ body: "ok" })) {
  const server = await startHttpServer(answer);
  onTestFinished(() => server.stop());
  return server;
}

function send(target: object, delivered?: any, { env = {}, now = NOW } = {}) {
  const config = configSchema.parse({ notifications: [{ name: "t", ...target }] });
  const news = delivered && newsOf(delivered);
  const notice = news ? noticeOf(news, { changes: 1 }) : TEST_NOTICE;
  const outgoing = { id: news?.id ?? "test", event: delivered ?? {}, news, notice };
  const context = { config, now: () => now, signal: new AbortController().signal };
  return sender({ deployed: false, env, secrets: [] })(config.notifications![0]!, outgoing, context);
}

const failure = (fields: object = {}) => event("Verification Failed", NOW, fields);
const objectsIn = (value: any): any[] =>
  typeof value === "object" && value ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
const typesIn = (value: any) => [...new Set(objectsIn(value).flatMap(({ type }) => type ?? []))].sort();

describe("Slack", () => {
  it("gets a user's text only as text elements, and escaped in the preview", async () => {
    const { url, requests } = await served();
    await send({ slack: { url } }, failure({ reason: MARKUP, service: "<!everyone>" }));
    const { text, blocks } = JSON.parse(requests[0]!.body);
    expect(typesIn(blocks)).toEqual(["rich_text", "rich_text_preformatted", "rich_text_section", "text"]);
    expect(objectsIn(blocks).map((element) => element.text)).toContain(MARKUP);
    expect(text).not.toMatch(/[<>]|@\w|:\/\//);
  });

  it.each([
    [
      { status: 404, body: "no_service" },
      { message: "Slack answered 404: no_service", permanent: true },
    ],
    [{ status: 500 }, { message: "Slack answered 500", permanent: false }],
    [
      { status: 429, headers: { "retry-after": "30" } },
      { permanent: false, retryAfterMs: 30_000 },
    ],
    [{ status: 500, headers: { "retry-after": "Tue, 01 Jan 2030 00:01:00 GMT" } }, { retryAfterMs: 60_000 }],
    [{ status: 302, headers: { location: "/elsewhere" } }, { permanent: true }],
  ])("that answers %j gives %j", async (reply, error) => {
    const { url, requests } = await served(() => reply);
    await expect(send({ slack: { url } }, failure())).rejects.toMatchObject(error);
    expect(requests).toHaveLength(1);
  });
});

describe("an address", () => {
  it("is in no error, even if the server repeats it or is down", async () => {
    const server = await served(({ url }) => ({ status: 400, body: `cannot POST ${url.href} (s3cr3t-part)` }));
    const attempt = () =>
      send({ slack: { url: { env: "HOOK" } } }, failure(), { env: { HOOK: `${server.url}/T0/s3cr3t-part\n` } });
    await expect(attempt()).rejects.toThrow(/^Slack answered 400: cannot POST \*{5} \(\*{5}\)$/);
    await server.stop();
    await expect(attempt()).rejects.toThrow(/^the server refused the connection$/);
  });

  it.each([
    [{}, "the environment variable HOOK is not set"],
    [{ HOOK: '{"url": "x"}' }, "the address is not a URL"],
  ])("from %j is refused for good", async (env, message) => {
    const refusal = { message: expect.stringContaining(message), permanent: true };
    await expect(send({ teams: { url: { env: "HOOK" } } }, failure(), { env })).rejects.toMatchObject(refusal);
  });
});

describe("Teams", () => {
  it("gets a card with no element that renders Markdown, well within its size limit", async () => {
    const { url, requests } = await served(() => ({ status: 202 }));
    const long = "界".repeat(9000);
    await send({ teams: { url } }, failure({ reason: MARKUP + long, service: long, revision: long }));
    expect(typesIn(JSON.parse(requests[0]!.body))).toEqual(["AdaptiveCard", "RichTextBlock", "TextRun", "message"]);
    expect(requests[0]!.bytes.length).toBeLessThan(14_000);
  });

  it("has not accepted a message if its 200 says 429", async () => {
    const { url } = await served(() => ({ body: "Microsoft Teams endpoint returned HTTP error 429 with ContextId x" }));
    await expect(send({ teams: { url } }, failure())).rejects.toMatchObject({ permanent: false });
  });
});

describe("a webhook", () => {
  it("gets the bus's event, with a signature that covers its id, its time and its body", async () => {
    const { url, requests } = await served();
    const delivered = failure();
    const key = Buffer.from("a key of twenty-four b..");
    await send({ webhook: { url, signingKey: `whsec_${key.toString("base64")}` } }, delivered);
    const { headers, body } = requests[0]!;
    expect([JSON.parse(body), headers["webhook-id"], headers["webhook-timestamp"]]).toEqual([
      delivered,
      delivered.detail.id,
      "1893456000",
    ]);
    const verifier = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
    const signature = Buffer.from(String(headers["webhook-signature"]).replace(/^v1,/, ""), "base64");
    const signed = Buffer.from(`${delivered.detail.id}.1893456000.${body}`);
    expect(await crypto.subtle.verify("HMAC", verifier, signature, signed)).toBe(true);
  });
});

describe("GitHub", () => {
  async function github(override: (request: Received) => Reply | undefined = () => undefined) {
    const state = { statuses: [] as any[], comments: [] as any[], dispatches: [] as any[] };
    const { url, requests } = await served((request) => {
      const route = `${request.method} ${request.url.pathname.replace("/repos/acme/shop", "")}`;
      const body = request.body && JSON.parse(request.body);
      const user = { login: "release-bot", type: "User" };
      const page = Number(request.url.searchParams.get("page"));
      const routes: Record<string, () => unknown> = {
        "GET ": () => ({ full_name: "acme/shop" }),
        "GET /user": () => user,
        [`GET /commits/${COMMIT}`]: () => ({ sha: COMMIT }),
        [`GET /commits/${COMMIT.slice(0, 7)}`]: () => ({ sha: COMMIT }),
        [`GET /commits/${COMMIT}/pulls`]: () => [
          { number: 3, state: "closed", merged_at: null },
          { number: 12, state: "closed", merged_at: "2029-12-31T00:00:00Z" },
        ],
        [`POST /statuses/${COMMIT}`]: () => state.statuses.push(body),
        "GET /issues/12/comments": () => state.comments.slice((page - 1) * 100, page * 100),
        "POST /issues/12/comments": () => state.comments.push({ id: 77, user, ...body }),
        "PATCH /issues/comments/77": () => Object.assign(state.comments.at(-1), body),
        "POST /dispatches": () => state.dispatches.push(body),
      };
      const missing = { status: route.startsWith("GET /commits/") ? 422 : 404, json: { message: "Not Found" } };
      return override(request) ?? (routes[route] ? { json: routes[route]() } : missing);
    });
    const settings = {
      repository: "acme/shop",
      token: "ghp_t0ken",
      apiUrl: url,
      status: true,
      comment: true,
      dispatch: true,
    };
    return { ...state, requests, tell: (delivered?: any) => send({ github: settings }, delivered) };
  }

  it("gets a status, a comment and a dispatch for a bad release", async () => {
    const { tell, statuses, comments, dispatches, requests } = await github();
    await tell(failure({ commit: COMMIT.slice(0, 7), reason: `🙂 ${REASON.repeat(4)}` }));
    expect(statuses).toMatchObject([{ state: "failure", context: "podless/prod/shop/Verification/checkout" }]);
    expect(statuses[0].description).toMatch(/^\? success-rate was 0\.911.{115}…$/);
    expect(comments[0].body).toContain(REASON);
    expect(dispatches).toMatchObject([{ event_type: "podless-failed", client_payload: { commit: COMMIT } }]);
    expect(Object.keys(dispatches[0].client_payload).length).toBeLessThanOrEqual(10);
    expect(requests[0]!.headers.authorization).toBe("Bearer ghp_t0ken");
  });

  it.each([
    ["Verification Successful", {}, "success"],
    ["Verification Failed", { noData: true }, "error"],
    ["Verification Error", {}, "error"],
    ["Verification Inconclusive", {}, "error"],
    ["StageHealth Unhealthy", {}, "failure"],
  ])("gets no dispatch for %s %j", async (type, fields, state) => {
    const { tell, statuses, dispatches } = await github();
    await tell(event(type, NOW, { commit: COMMIT, ...fields }));
    expect([statuses[0].state, dispatches]).toEqual([state, []]);
  });

  it("keeps one comment, in which each check has the newest run's part", async () => {
    const { tell, comments } = await github();
    const stranger = { id: 1, user: { login: "someone", type: "User" }, body: "<!-- podless:podless -->" };
    comments.push(...Array.from({ length: 130 }, () => stranger));
    await tell(failure({ commit: COMMIT, cluster: "test" }));
    await tell(failure({ commit: COMMIT, reason: "<!-- check 0 9 -->" }));
    await tell(event("Verification Successful", NOW + 5000, { commit: COMMIT, cluster: "test" }));
    await tell(failure({ commit: COMMIT, cluster: "test" }));
    expect(comments).toHaveLength(131);
    expect(comments[130].body.match(/^(?:###.*|<!-- check)/gm)).toEqual([
      "<!-- check",
      "### ✅ `Verification of checkout in test passed`",
      "<!-- check",
      "### ❌ `Verification of checkout in prod failed`",
    ]);
  });

  it("has a user's text only inside code", async () => {
    const { tell, comments } = await github();
    await tell(failure({ commit: COMMIT, reason: `x\n\n${MARKUP}`, service: "@acme/all", revision: "#1`" }));
    const prose = comments[0].body.replace(/^(`{3,})text\n.*\n\1$/gm, "").replace(/(`+).*?[^`]\1(?!`)/g, "");
    expect(prose).not.toMatch(/@|#\d|http/);
  });

  it("skips a revision that is no commit of the repository", async () => {
    const { tell, statuses } = await github();
    expect(await tell(failure({ revision: "a".repeat(40) }))).toMatchObject({ skipped: true });
    expect(statuses).toEqual([]);
  });

  it.each([
    [{ "retry-after": "90" }, "secondary rate limit", { permanent: false, retryAfterMs: 90_000 }],
    [
      { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1893456600" },
      "API rate limit exceeded",
      { retryAfterMs: 600_000 },
    ],
    [
      { "x-ratelimit-remaining": "9", "x-ratelimit-reset": "1893456600" },
      "secondary rate limit",
      { retryAfterMs: 60_000 },
    ],
    [{}, "ghp_t0ken may not", { permanent: true, message: 'GitHub answered 403: {"message":"***** may not"}' }],
  ])("tells a 403 with %j and %j apart", async (headers, message, error) => {
    const { tell } = await github(() => ({ status: 403, headers, json: { message } }));
    await expect(tell(failure({ commit: COMMIT }))).rejects.toMatchObject(error);
  });

  it("is tested without a write to any commit", async () => {
    const { tell, requests, dispatches } = await github();
    await tell();
    expect([requests.length, dispatches]).toEqual([2, [{ event_type: "podless-test" }]]);
  });
});
