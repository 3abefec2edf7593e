import { expect, it } from "vitest";
import { expressionType } from "../../../shared/egress/promql.ts";

it.each([
  ['sum(rate(requests{service="{{args.name}}"}[5m])) / 2', "series"],
  ["scalar(up) * {{args.factor}} * up", "series"],
  ["{{args.prefix}}_total", undefined],
  ["scalar(sum({{args.selector}}))", "scalar"],
  ["{{args.query}}", undefined],
  ["scalar(up) * {{ args.factor }}", undefined],
])("%s gives %s", (query, type) => expect(expressionType(query)).toBe(type));
