import type { Moto } from "../../lab/moto.ts";
import type { Resource } from "./template.ts";
import type { Timeline } from "./timeline.ts";

/** What every part of the rehearsal works with. */
export interface Harness {
  /** Of all stacks, by type without its "AWS::". */
  resources: (type: string) => Resource[];
  timeline: Timeline;
  moto: Moto;
  /** How many times longer the functions' timeouts are. */
  patience?: number;
  /** Notes something that would have gone wrong on AWS. It fails the test. */
  report: (problem: string) => void;
}

/** Calls an operation of one of moto's JSON APIs. `target` is as in the X-Amz-Target header. */
export async function callMoto({ moto }: Harness, service: string, target: string, input: object): Promise<any> {
  const headers = { "x-amz-target": target, "content-type": "application/x-amz-json-1.0" };
  return sendToMoto(moto, service, "POST", "/", headers, input);
}

export async function sendToMoto(
  moto: Moto,
  service: string,
  method: string,
  path: string,
  headers: Record<string, string>,
  input?: object,
): Promise<any> {
  // moto reads the service and the Region from the signature, which it does not check.
  const authorization = `AWS4-HMAC-SHA256 Credential=testing/20260101/${moto.region}/${service}/aws4_request, SignedHeaders=host, Signature=0`;
  const reply = await fetch(moto.url + path, {
    method,
    headers: { "content-type": "application/json", ...headers, authorization },
    body: input && JSON.stringify(input),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`moto refused ${headers["x-amz-target"] ?? path}: ${text}`);
  return text === "" ? {} : JSON.parse(text);
}
