import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse as parseYaml } from "yaml";
import { changePattern } from "../../../shared/engine/events.ts";
import { messageSchema } from "../../../shared/engine/messages.ts";
import { ROOT } from "../../lab/folders.ts";

const page = readFileSync(join(ROOT, "docs/reference/changes.md"), "utf8");
const example = (language: string) => new RegExp("```" + language + "\n([^`]*)").exec(page)![1]!;

function fromExporter() {
  const about: any = {
    APIVersion: "argoproj.io/v1alpha1",
    Kind: "AnalysisRun",
    Namespace: "shop",
    Name: "checkout-7d9f-2",
  };
  const rendered = example("yaml").replace(/\{\{ \.InvolvedObject\.(\w+) \}\}/g, (_, field) => about[field]);
  const { source, detailType, details } = parseYaml(rendered).receivers[0].eventbridge;
  return { Source: source, DetailType: detailType, Detail: details };
}

describe("the documented event", () => {
  it.each([
    ["a forwarder", JSON.parse(example("json"))],
    ["the exporter's recipe", fromExporter()],
  ])("from %s is what the rule matches and the queue takes", (_, { Source, DetailType, Detail }) => {
    expect(changePattern(["AnalysisRun"])).toEqual({
      source: [Source],
      detailType: [DetailType],
      detail: { type: [Detail.type], object: { kind: [Detail.object.kind] } },
    });
    const object = {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "AnalysisRun",
      namespace: "shop",
      name: "checkout-7d9f-2",
    };
    expect(messageSchema.parse(Detail)).toEqual({ type: "changed", cluster: "prod", object });
  });
});
