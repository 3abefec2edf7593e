import { readFileSync } from "node:fs";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { expect, it } from "vitest";
import { configJsonSchema } from "../../scripts/build/schema.ts";
import { ROOT } from "../lab/folders.ts";

const PAGE = join(ROOT, "docs/reference/configuration.md");
const MARK = "<!-- The rest of this page is generated from the schema in shared/config. -->";

const top: any = configJsonSchema();
const cluster = top.properties.clusters.additionalProperties;

// After a change to the schema: npx vitest run test/docs/configuration --update
it("the reference of the configuration follows from its schema", async () => {
  const sections = Object.entries<any>(cluster.properties).filter(([, key]) => key.properties);
  const page = [
    readFileSync(PAGE, "utf8").split(MARK)[0] + MARK,
    "## At the top",
    listOf(top, ["clusters", "defaults"]).join("\n"),
    "## In a cluster",
    listOf({
      properties: Object.fromEntries(Object.entries<any>(cluster.properties).filter(([, key]) => !key.properties)),
    }).join("\n"),
    ...sections.flatMap(([name, key]) => [`### \`${name}\``, key.description, listOf(key).join("\n")]),
  ].join("\n\n");
  await expect(await format(page, { ...(await resolveConfig(PAGE)), parser: "markdown" })).toMatchFileSnapshot(PAGE);
});

it("describes each key of the top level, of a cluster and of a capability", () => {
  const keys = [top, cluster, ...Object.values<any>(cluster.properties)].flatMap((each) =>
    Object.entries<any>(each.properties ?? {}),
  );
  expect(keys.filter(([, key]) => !key.description).map(([name]) => name)).toEqual([]);
});

const choicesOf = (key: any): any[] => (key.anyOf ?? key.oneOf)?.flatMap(choicesOf) ?? [key];

/** A list of the keys that a value may have, be it a mapping, a list of mappings, or mappings by name. */
function listOf(value: any, opaque: string[] = []): string[] {
  return choicesOf(value).flatMap(({ properties, required = [], items, additionalProperties }) => {
    if (!properties)
      return [items, additionalProperties].flatMap((inner) => (typeof inner === "object" ? listOf(inner) : []));
    return Object.entries<any>(properties).flatMap(([name, key]) => {
      const hasDefault = key.default !== undefined && typeof key.default !== "object";
      const facts = [
        typeOf(key),
        ...(required.includes(name) ? ["required"] : []),
        ...(hasDefault ? [`by default \`${key.default}\``] : []),
      ];
      const inner = opaque.includes(name) ? [] : listOf(key).map((line) => `  ${line}`);
      return [`- **\`${name}\`** (${facts.join("; ")}). ${key.description ?? ""}`, ...inner];
    });
  });
}

function typeOf(key: any): string {
  const words: Record<string, string> = { string: "text", integer: "number", boolean: "true or false", array: "list" };
  const each = choicesOf(key).flatMap((choice) => {
    const values = choice.enum ?? (choice.const === undefined ? undefined : [choice.const]);
    if (values) return values.map((value: unknown) => `\`${value}\``);
    if (choice.items?.enum) return `list of ${typeOf(choice.items)}`;
    if (choice.type === "object") return choice.properties ? "mapping" : "mapping by name";
    return [choice.type ?? []].flat().map((type: string) => words[type] ?? type);
  });
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(new Set(each));
}
