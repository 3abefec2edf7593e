import { messageOf } from "../../../shared/base/errors.ts";
import { tryParseJson } from "../../../shared/base/json.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { isSuccess, statusError, type HttpResponse } from "../../../shared/egress/http.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { findAll } from "./jsonpath/find.ts";
import { parseTemplate } from "./jsonpath/parse.ts";
import {
  addressProblems,
  asksForSigv4,
  headersOf,
  problems,
  readingProblems,
  type Provider,
  type ProviderResult,
} from "./provider.ts";
import { goJson, noDataError, reading, withWarning } from "./results.ts";

const WHOLE_BODY = "{$}";

export const web: Provider<ProviderConfig<"web">> = {
  describe: ({ url, method, body, jsonBody, jsonPath }) => ({
    history: false,
    results: ["any"],
    // Its user and its query may be credentials.
    query: url.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, ""),
    problems: [
      ...problems({
        "url is required": !url,
        "use either body or jsonBody, not both": body && jsonBody,
        "body and jsonBody can only be used with the methods POST and PUT":
          (body || jsonBody) && (method || "GET").toUpperCase() === "GET",
      }),
      ...readingProblems(jsonPath, parseTemplate, `jsonPath ${JSON.stringify(jsonPath)}: `),
      ...addressProblems(url),
    ],
  }),

  async measure(
    { url, method, headers, body, jsonBody, jsonPath, timeoutSeconds = 0, insecure, authentication },
    { http },
  ) {
    const response = await http({
      method: method || "GET",
      url,
      headers: { ...headersOf(headers), ...(jsonBody && { "content-type": "application/json" }) },
      body: jsonBody ? JSON.stringify(jsonBody) : body || undefined,
      timeoutMs: (timeoutSeconds > 0 ? timeoutSeconds : 10) * SECOND,
      insecure,
      authentication: { basicAuth: authentication?.basicAuth, oauth2: authentication?.oauth2 },
    });
    if (!isSuccess(response)) throw statusError(response);
    const json = tryParseJson(response.body);
    const result =
      json === undefined ? textOf(response, jsonPath || WHOLE_BODY) : firstMatch(json, jsonPath || WHOLE_BODY);
    return asksForSigv4(authentication)
      ? withWarning(result, "the request was not signed: sigv4 is only for prometheus")
      : result;
  },
};

function firstMatch(json: unknown, jsonPath: string): ProviderResult {
  const template = parseTemplate(jsonPath);
  let matches: unknown[];
  try {
    matches = findAll(template, json);
  } catch (error) {
    throw new Error(`Could not find JSONPath in body: ${messageOf(error)}`, { cause: error });
  }
  if (matches.length === 0) return noDataError("result of web metric produced no value");
  const [first] = matches;
  if (!jsonPath.startsWith("{")) {
    return reading(first, goJson(first), {
      warnings: "jsonPath starts with text outside {}, and that text is the result",
    });
  }
  return reading(
    first,
    goJson(first),
    matches.length > 1 ? { warnings: `only the first of ${matches.length} matches is judged` } : undefined,
  );
}

/** Other text is judged as it is, as in Argo. But where a jsonPath expects JSON, a proxy's error would pass `result != 1`. */
function textOf({ body, quote }: HttpResponse, jsonPath: string): ProviderResult {
  const isEmpty = body.trim() === "";
  if (jsonPath === WHOLE_BODY) return { ...reading(body, body), noData: isEmpty };
  if (isEmpty) throw new Error("the reply is empty, and jsonPath needs JSON");
  if (/^\s*[[{]/.test(body)) throw new Error(`the reply is malformed JSON: ${quote(body)}`);
  throw new Error(`the reply is not JSON, which jsonPath needs: ${quote(body)}`);
}
