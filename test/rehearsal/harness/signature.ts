import { createHash, createHmac } from "node:crypto";

// Signature Version 4 from AWS's specification, sharing no code with the signers that it checks.

export interface SignedRequest {
  method: string;
  url: URL;
  headers: Readonly<Record<string, string | string[] | undefined>>;
  bytes?: Uint8Array;
}

interface Signature {
  accessKeyId: string;
  sessionToken?: string;
  region: string;
  service: string;
  signedHeaders: string[];
  signedAt: number;
  madeWith: (secretAccessKey: string) => boolean;
}

const sha256 = (data: string | Uint8Array) => createHash("sha256").update(data).digest("hex");
const hmac = (key: string | Buffer, data: string) => createHmac("sha256", key).update(data).digest();
const escape = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

/** Reads a signature from the Authorization header, or else from the query of a presigned URL. */
export function signatureOf({ method, url, headers, bytes = new Uint8Array() }: SignedRequest): Signature | undefined {
  const header = (name: string) => [headers[name] ?? []].flat().join(",");
  const inHeader = header("authorization").startsWith("AWS4-HMAC-SHA256 ");
  if (!inHeader && url.searchParams.get("X-Amz-Algorithm") !== "AWS4-HMAC-SHA256") return undefined;
  const inQuery = (name: string) => url.searchParams.get(`X-Amz-${name}`) ?? "";
  const field = (name: string) =>
    inHeader ? (new RegExp(`${name}=([^, ]+)`).exec(header("authorization"))?.[1] ?? "") : inQuery(name);

  const [accessKeyId = "", ...scope] = field("Credential").split("/");
  const date = inHeader ? header("x-amz-date") : inQuery("Date");
  const signedHeaders = field("SignedHeaders").split(";");
  const query = [...url.searchParams]
    .filter(([name]) => name !== "X-Amz-Signature")
    .map(([name, value]) => `${escape(name)}\0${escape(value)}`)
    .sort();
  const canonical = [
    method,
    url.pathname.split("/").map(escape).join("/"),
    query.join("&").replaceAll("\0", "="),
    ...signedHeaders.map((name) => `${name}:${header(name).trim().replace(/\s+/g, " ")}`),
    "",
    signedHeaders.join(";"),
    sha256(bytes),
  ].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", date, scope.join("/"), sha256(canonical)].join("\n");

  return {
    accessKeyId,
    sessionToken: (inHeader ? header("x-amz-security-token") : inQuery("Security-Token")) || undefined,
    region: scope[1] ?? "",
    service: scope[2] ?? "",
    signedHeaders,
    signedAt: Date.parse(date.replace(/^(....)(..)(..)T(..)(..)(..)Z$/, "$1-$2-$3T$4:$5:$6Z")),
    madeWith: (secret) =>
      signedHeaders.includes("host") &&
      hmac(scope.reduce<string | Buffer>(hmac, `AWS4${secret}`), toSign).toString("hex") === field("Signature"),
  };
}
