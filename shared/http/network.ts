import { lookup } from "node:dns/promises";
import type { Environment } from "../engine/host.ts";
import { messageOf } from "../errors.ts";
import type { Instant } from "../units/time.ts";
import type { Resolve } from "./addresses.ts";
import { allowedRole, AwsIdentities } from "./aws-identities.ts";
import { Deadlines } from "./deadlines.ts";
import { awsEndpoint, covers, destinationsFor } from "./egress.ts";
import { HttpError, type Authentication, type Http, type HttpRequest, type HttpResponse } from "./http.ts";
import { countValues, statusError } from "./json.ts";
import type { RequestLimits, WireRequest, WireResponse, Send } from "./message.ts";
import { OAuth2 } from "./oauth2.ts";
import { Redaction } from "./redaction.ts";
import { followingRedirects } from "./redirects.ts";
import { decoded, httpUrl, toWireRequest } from "./request.ts";
import { retryAfter } from "./retry-after.ts";
import { resolveRoute, type Caller } from "./route.ts";
import { throughServiceProxy } from "./service-proxy.ts";
import { Sockets } from "./sockets.ts";

const MAX_BYTES = 8 * 2 ** 20;
/** So 8 MiB may hold half a million values, which fit a function's memory several times over. */
const BYTES_PER_VALUE = 16;

export interface EgressOptions {
  readonly resolve?: Resolve;
  /** The real time, even in a replay: tokens and signatures expire by it. */
  readonly clock?: () => Instant;
}

/** Holds what outlives a step: sockets, tokens, and which hosts keep timing out. Make one for a process. */
export class EgressClient {
  readonly #environment: Environment;
  readonly #clock: () => Instant;
  readonly #sockets: { readonly guarded: Sockets; readonly trusted: Sockets };
  readonly #deadlines: Deadlines;
  readonly #oauth2: OAuth2;
  readonly #aws: AwsIdentities;

  constructor(environment: Environment, { resolve = (name) => lookup(name, { all: true }), clock = Date.now }: EgressOptions = {}) {
    this.#environment = environment;
    this.#clock = clock;
    this.#sockets = {
      guarded: new Sockets(resolve, { publicOnly: true }),
      trusted: new Sockets(resolve, { publicOnly: false, env: environment.env }),
    };
    this.#deadlines = new Deadlines(clock);
    this.#oauth2 = new OAuth2(clock);
    this.#aws = new AwsIdentities(clock);
  }

  /** A client that reaches what this caller may reach, until its context's signal aborts. */
  client(caller: Caller): Http {
    return async (request) => {
      const redaction = new Redaction();
      try {
        return await this.#call(request, caller, redaction);
      } catch (error) {
        const retryAfterMs = error instanceof HttpError ? error.retryAfterMs : undefined;
        throw new HttpError(redaction.hide(messageOf(error)), { retryAfterMs });
      }
    };
  }

  async #call(request: HttpRequest, caller: Caller, redaction: Redaction): Promise<HttpResponse> {
    const {
      timeoutMs,
      insecure = false,
      maxBytes = MAX_BYTES,
      authentication: { basicAuth, oauth2, sigv4 } = {},
    } = request;
    redaction.add(...(caller.secrets ?? []), basicAuth?.password, oauth2?.clientSecret);
    redaction.add(decoded(httpUrl(request.url).password));
    const first = toWireRequest(request);
    const owner = `${caller.cluster}/${caller.namespace}`;
    const { origin } = first.url;

    const call = { key: `${owner} ${origin}`, origin, timeoutMs, signal: caller.context.signal };
    const reply = await this.#deadlines.within(call, async (signal) => {
      const limits = { signal, timeoutMs, maxBytes, insecure };
      const send: Send = (next) => followingRedirects(next, (hop) => this.#exchange(hop, caller, limits, redaction));
      if (sigv4) return send(await this.#signed(first, sigv4, caller, signal));
      return oauth2?.tokenUrl ? this.#oauth2.send(first, oauth2, owner, send, redaction) : send(first);
    });

    const response = { status: reply.status, body: reply.body, quote: (text: string) => redaction.quote(text) };
    const wait = retryAfter(reply, this.#clock());
    if (wait !== undefined || reply.status === 429) throw statusError(response, wait);
    return response;
  }

  async #exchange(request: WireRequest, caller: Caller, limits: RequestLimits, redaction: Redaction): Promise<WireResponse> {
    redaction.addHeaders(request.headers);
    const route = await resolveRoute(request.url, caller, this.#environment.deployed);
    const reply =
      route.via === "cluster"
        ? await throughServiceProxy(route.cluster, route.service, request, limits)
        : await this.#sockets[route.publicOnly ? "guarded" : "trusted"].exchange(request, limits);
    const most = Math.floor(limits.maxBytes / BYTES_PER_VALUE);
    if (countValues(reply.body) > most)
      throw new HttpError(`${request.url.origin} sent a reply of more than ${most} values`);
    return reply;
  }

  async #signed(
    request: WireRequest,
    wanted: NonNullable<Authentication["sigv4"]>,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<WireRequest> {
    const { url } = request;
    const { deployed, env } = this.#environment;
    const region = wanted.region || awsEndpoint(url)?.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || "";
    // It becomes a part of STS's host name.
    if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) throw new HttpError('SigV4 needs a region, such as "eu-west-1"');

    const listed = destinationsFor(caller.context.config, caller.cluster).filter((entry) =>
      covers(entry, url, caller.namespace),
    );
    const identity = deployed
      ? { region, roleArn: allowedRole(listed, url.origin + url.pathname, wanted.roleArn) }
      : { region, roleArn: wanted.roleArn, profile: wanted.profile };
    const credentials = await this.#aws.credentials(identity, signal);
    const { signed } = await import("./sigv4.ts");
    return signed(request, { service: wanted.service, region, credentials, at: this.#clock() });
  }
}
