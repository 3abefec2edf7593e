import { createHash, createHmac } from "node:crypto";
import { onTestFinished, vi } from "vitest";
import type { Received } from "../../lab/http-server.ts";

/** Gives the process made-up AWS credentials for one test, and points every AWS client at `endpoint`. */
export function useAws(endpoint: string) {
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: "eu-west-1",
    AWS_ACCESS_KEY_ID: "AKIDOWN",
    AWS_SECRET_ACCESS_KEY: "own-secret",
  };
  for (const name of Object.keys(process.env)) if (/^AWS_(?!EC2_|SDK_)/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return env;
}

/** Checks a signature by AWS's published steps, with none of the SDK. Gives the key id and scope that signed. */
export function signerOf({ method, url, headers, bytes }: Received, secret: string) {
  const [, key, scope = "", names = "", signature] =
    /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization ?? "",
    ) ?? [];
  const hash = (data: string | Buffer) => createHash("sha256").update(data).digest("hex");
  const escape = (text: string) =>
    encodeURIComponent(decodeURIComponent(text)).replace(
      /[!'()*]/g,
      (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  const query = url.search
    .slice(1)
    .split("&")
    .map((pair) => pair.split("=").map(escape).join("="))
    .sort()
    .join("&");
  const signedHeaders = names.split(";").map((name) => `${name}:${String(headers[name])}\n`);
  const canonical = [method, url.pathname, query, signedHeaders.join(""), names, hash(bytes)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical)].join("\n");
  const expected = [...scope.split("/"), toSign].reduce<Buffer>(
    (signingKey, part) => createHmac("sha256", signingKey).update(part).digest(),
    Buffer.from(`AWS4${secret}`),
  );
  return expected.toString("hex") === signature && names.includes("host") ? `${key} ${scope}` : "nobody";
}
