import * as z from "zod";
import { readJson, type Http, type HttpRequest } from "../../../shared/egress/http.ts";

interface Operation extends Pick<HttpRequest, "url" | "headers" | "timeoutMs"> {
  readonly query: string;
  readonly variables: object;
}

const failure = z.object({ errors: z.array(z.object({ message: z.string() })).min(1) });

/** A reply's `data`. GraphQL can give errors beside a part of the data, and a part is not enough to judge by. */
export async function graphql<Data>(
  http: Http,
  { query, variables, ...request }: Operation,
  data: z.ZodType<Data>,
): Promise<Data> {
  const headers = { ...request.headers, "content-type": "application/json" };
  const response = await http({ ...request, method: "POST", headers, body: JSON.stringify({ query, variables }) });
  const success = z.object({ data, errors: z.tuple([]).nullish() }).transform((reply) => ({ data: reply.data }));
  const reply = readJson(response, z.union([failure, success]));
  if ("data" in reply) return reply.data;
  throw new Error(response.quote(reply.errors.map(({ message }) => message).join("; ")));
}
