import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4 } from "@smithy/signature-v4";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import type { ApiRequest } from "../api-client.ts";

/** Gives the headers that let a request through API Gateway's IAM check, from the user's ambient AWS credentials. */
export function signerFor(base: URL): (url: URL, request: ApiRequest) => Promise<Record<string, string>> {
  const region =
    /\.execute-api\.([a-z0-9-]+)\./.exec(base.hostname)?.[1] ??
    process.env.AWS_REGION ??
    process.env.AWS_DEFAULT_REGION;
  if (!region)
    throw new InvalidInput(`${base.host} does not show its Region: set AWS_REGION, so that requests can be signed`);
  const signer = new SignatureV4({ service: "execute-api", region, credentials: defaultProvider(), sha256: Sha256 });

  return async ({ protocol, hostname, host, pathname }, { method, query, headers, body }) => {
    try {
      return (
        await signer.sign({ method, protocol, hostname, path: pathname, query, headers: { ...headers, host }, body })
      ).headers;
    } catch (cause) {
      throw new Error(`cannot sign a request to ${host}: ${messageOf(cause)}`, { cause });
    }
  };
}
