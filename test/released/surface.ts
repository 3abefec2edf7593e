import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import ts from "typescript";
import * as z from "zod";
import { COMMANDS } from "../../cli/commands/commands.ts";
import { DEFINITIONS } from "../../functions/registry.ts";
import { addStacks } from "../../infra/stacks.ts";
import { configSchema } from "../../shared/config/config.ts";
import { messageSchema } from "../../shared/engine/messages.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import { runId } from "../../shared/kinds/run.ts";
import { runObject } from "../../shared/kinds/run-object.ts";
import { SHIPPED } from "../../infra/podless.ts";
import { everyCapability } from "../infra/every-capability.ts";
import { newApp, synthesized } from "../infra/synthesize.ts";
import { ROOT } from "../lab/folders.ts";
import { publishedEvents } from "./events.ts";

export const RELEASES = join(ROOT, "test/fixtures/released");

/** Everything that a user's program, or a user's stored data, can depend on. Each part is a list of entries. */
export const SURFACE: Record<string, () => string[] | Promise<string[]>> = {
  commands: async () => (await Promise.all(Object.values(COMMANDS).map((load) => load()))).flatMap(commandEntries("")),
  configuration: () => schemaEntries(z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" })),
  exports: exportEntries,
  routes: () => DEFINITIONS.flatMap(({ routes = [] }) => routes.map((route) => Object.values(route).join(" "))),
  kinds: () => KINDS.map(({ apiVersion, name }) => `${apiVersion} ${name}`),
  events: publishedEvents,
  annotations: annotationEntries,
  messages: () => schemaEntries(z.toJSONSchema(messageSchema, { unrepresentable: "any" })),
  records: () =>
    DEFINITIONS.flatMap(({ records }) => [...(records?.read ?? []), ...(records?.write ?? [])].map(({ name }) => name)),
  resources: statefulResources,
};

const commandEntries =
  (parents: string) =>
  (command: Command): string[] => {
    const name = parents + command.name();
    const flags = command.options.flatMap(({ short, long, envVar, argChoices = [] }) => [
      ...[short, long, envVar && `$${envVar}`].filter((flag) => flag !== undefined),
      ...argChoices.map((choice) => `${long}=${choice}`),
    ]);
    const positions = command.registeredArguments.map((_, index) => `<argument ${index + 1}>`);
    const own = [...flags, ...positions].map((entry) => `${name} ${entry}`);
    return [name, ...own, ...command.commands.flatMap(commandEntries(`${name} `))];
  };

/** The path of each key in a JSON Schema, and each fixed value that the key accepts. */
function schemaEntries(schema: any, path = ""): string[] {
  if (typeof schema !== "object") return [];
  const tag = schema.properties?.type?.const ?? "";
  return [
    ...[schema.enum ?? schema.const ?? []].flat().map((value) => `${path}=${value}`),
    ...(schema.anyOf ?? schema.oneOf ?? []).flatMap((alternative: any) => schemaEntries(alternative, path)),
    ...schemaEntries(schema.items, `${path}[]`),
    ...schemaEntries(schema.additionalProperties, `${path}.*`),
    ...Object.entries(schema.properties ?? {}).flatMap(([key, inner]) => {
      const keyPath = `${path}${tag}.${key}`;
      return [keyPath, ...schemaEntries(inner, keyPath)];
    }),
  ];
}

let program: ts.Program | undefined;

function sourceProgram(): ts.Program {
  const { config } = ts.readConfigFile(join(ROOT, "tsconfig.source.json"), ts.sys.readFile);
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  return (program ??= ts.createProgram(fileNames, options));
}

const isOwn = ({ fileName }: ts.SourceFile) => !fileName.includes("/node_modules/");

function exportEntries(): string[] {
  const { bin, exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const checker = sourceProgram().getTypeChecker();
  const index = checker.getSymbolAtLocation(sourceProgram().getSourceFile(join(ROOT, "infra/index.ts"))!)!;
  const isPublic = (node: ts.Declaration) =>
    isOwn(node.getSourceFile()) &&
    !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier);
  const members = checker.getExportsOfModule(index).flatMap((symbol) => {
    const properties = checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(symbol)).getProperties();
    const own = properties.filter(({ declarations }) => declarations?.some(isPublic));
    return [symbol.name, ...own.map(({ name }) => `${symbol.name}.${name}`)];
  });
  return [...Object.keys(bin).map((name) => `bin ${name}`), ...Object.keys(exports), ...members];
}

/** The compiler works out the text of each string in the source, whichever constants it is built from. */
function annotationEntries(): string[] {
  const checker = sourceProgram().getTypeChecker();
  const id = runId({ cluster: "prod", namespace: "shop", kind: "AnalysisRun", name: "canary", occasion: "1" });
  const keys = Object.keys(runObject({ id, createdAt: 0, status: { phase: "Pending" } }, "").metadata.annotations);
  const visit = (node: ts.Node) => {
    const type = ts.isStringLiteralLike(node) || ts.isTemplateExpression(node) ? checker.getTypeAtLocation(node) : null;
    if (type?.isStringLiteral() && /^podless\.dev\/[a-z-]+$/.test(type.value)) keys.push(type.value);
    ts.forEachChild(node, visit);
  };
  sourceProgram().getSourceFiles().filter(isOwn).forEach(visit);
  return keys;
}

/** CloudFormation replaces a resource whose logical id changes, and whatever it held is lost. */
function statefulResources(): string[] {
  const stateful = /::(Table|Queue|EventBus|Secret|Api|ScheduleGroup|LogGroup|Role|AccessEntry)$/;
  const app = newApp();
  const clusters = { prod: { eks: { name: "prod" }, ...everyCapability() } };
  addStacks(app, { clusters }, SHIPPED, { account: "111111111111", region: "eu-west-1" });
  return app.synth().stacks.flatMap(({ stackName }) => {
    const { resources, stack } = synthesized(app, stackName);
    return [
      ...resources.filter(({ type }) => stateful.test(type)).map(({ type, id }) => `${stackName} ${type} ${id}`),
      ...Object.keys(stack.template.Outputs ?? {}).map((name) => `${stackName} Output ${name}`),
    ];
  });
}
