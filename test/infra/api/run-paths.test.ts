import { describe, expect, it } from "vitest";
import { runPaths } from "../../../infra/api/run-paths.ts";
import { configSchema } from "../../../shared/config/config.ts";

const config = configSchema.parse({ clusters: { prod: {}, shop: {} } });
const KINDS = ["Check", "Drill"];

/** As IAM matches a resource: `*` is any text, slashes included. */
function allows(patterns: readonly string[], request: string) {
  return patterns.some((pattern) => new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(request));
}

function product<Item>(...choices: Item[][]) {
  return choices.reduce<Item[][]>((rows, items) => rows.flatMap((row) => items.map((item) => [...row, item])), [[]]);
}

describe("a grant's paths", () => {
  // Each part takes the others' words, so that a pattern which can slide along the path is caught.
  const words = ["prod", "shop", "stop"];
  const runs = product(words, words, KINDS, [...words, ...KINDS], words);
  const scopes = product([undefined, "prod", "shop"], [undefined, "shop", "stop"], [undefined, "Check"]);

  it("allow each use on exactly the runs in scope, and no other use", () => {
    for (const [cluster, namespace, kind] of scopes) {
      const paths = runPaths({ cluster, namespace, kind }, config, KINDS);
      const wrong = runs.flatMap((run) => {
        const inScope = [cluster, namespace, kind].every((part, index) => part === undefined || part === run[index]);
        const [collection, id] = [run.slice(0, 3).join("/"), run.join("/")];
        const requests = {
          read: [`GET/v1/runs/${collection}`, `GET/v1/runs/${id}`],
          start: [`POST/v1/runs/${collection}`],
          stop: [`POST/v1/runs/${id}/stop`],
        };
        return Object.entries(paths).flatMap(([granted, patterns]) =>
          Object.entries(requests).flatMap(([use, made]) =>
            made.filter((request) => allows(patterns, request) !== (inScope && use === granted)),
          ),
        );
      });
      expect(wrong, JSON.stringify({ cluster, namespace, kind })).toEqual([]);
    }
  });

  it("allow the list of all runs only when nothing is limited", () => {
    const listers = scopes.filter(([cluster, namespace, kind]) =>
      allows(runPaths({ cluster, namespace, kind }, config, KINDS).read, "GET/v1/runs"),
    );
    expect(listers).toEqual([[undefined, undefined, undefined]]);
  });

  it.each([
    [{ cluster: "prdo" }, 'unknown cluster "prdo". Did you mean "prod"?'],
    [{ kind: "check" }, 'unknown kind "check". Did you mean "Check"?'],
    [{ namespaces: ["shop"] }, 'unknown key "namespaces". Did you mean "namespace"?'],
    [{ namespace: "shop*" }, 'namespace cannot be "shop*"'],
    [{ namespace: "" }, 'namespace cannot be ""'],
  ])("are refused for %j", (scope, message) => {
    expect(() => runPaths(scope as never, config, KINDS)).toThrow(message);
  });
});
