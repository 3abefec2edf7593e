import type * as z from "zod";
import { pathText } from "../errors.ts";
import { HttpError, type HttpResponse } from "./http.ts";

const EXPLAINED_LENGTH = 32 * 1024;

/** About how many values parsing JSON or CSV would make. `[{},{},...]` takes far more memory than its bytes suggest. */
export function countValues(text: string): number {
  let count = 0;
  for (const separator of ",[{") {
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + 1)) count++;
  }
  return count;
}

/** `undefined` if the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isSuccess({ status }: { readonly status: number }): boolean {
  return status >= 200 && status < 300;
}

/** In Argo's words, and then the server's. */
export function statusError({ status, body, quote }: HttpResponse, retryAfterMs?: number): HttpError {
  const detail = quote(body);
  return new HttpError(`received non 2xx response code: ${status}${detail && `: ${detail}`}`, { retryAfterMs });
}

/** The body of a successful response, which must be JSON of this shape. */
export function readJson<Schema extends z.ZodType>(response: HttpResponse, schema: Schema): z.output<Schema> {
  if (!isSuccess(response)) throw statusError(response);
  if (response.body.trim() === "") throw new HttpError("the reply is empty");
  const json = tryParseJson(response.body);
  if (json === undefined) throw new HttpError(`the reply is not JSON: ${response.quote(response.body)}`);
  // Parsing lists every fault, which for a large reply could take all the memory. Validating stops at the first.
  if (schema.validate(json)) return schema.parse(json);
  const [fault] = (response.body.length < EXPLAINED_LENGTH && schema.safeParse(json).error?.issues) || [];
  const where = pathText(fault?.path.filter((part) => typeof part !== "symbol") ?? []);
  throw new HttpError(`the reply has an unexpected shape${where && ` at ${where}`}: ${response.quote(response.body)}`);
}
