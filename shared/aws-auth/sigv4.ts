import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import type { AwsCredentialIdentity } from "@smithy/types";
import type { WireRequest } from "../base/http.ts";
import type { Instant } from "../base/time.ts";

interface Signing {
  readonly service: string;
  readonly region: string;
  readonly credentials: AwsCredentialIdentity;
  readonly at: Instant;
}

export async function signed(request: WireRequest, { at, ...signing }: Signing): Promise<WireRequest> {
  const { method, url, body } = request;
  const query = Object.fromEntries([...url.searchParams.keys()].map((name) => [name, url.searchParams.getAll(name)]));
  const { headers } = await new SignatureV4({ ...signing, sha256: Sha256, applyChecksum: false }).sign(
    {
      method,
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query,
      headers: { ...request.headers, host: url.host },
      body,
    },
    { signingDate: new Date(at) },
  );
  // To AWS a "+" in a query is not a space.
  const exact = new URL(url);
  exact.search = url.search.replaceAll("+", "%20");
  const { host: _, ...rest } = headers;
  return { ...request, url: exact, headers: rest };
}
