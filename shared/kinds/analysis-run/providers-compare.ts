import * as z from "zod";
import { fields, text } from "./providers-fields.ts";
import { sourceFields } from "./providers-sources.ts";

export const COMPARE_PLUGIN = "podless/compare";

/** Text that has this form, or will be made by an argument. It is checked again after substitution. */
function setting(form: RegExp, expected: string): z.ZodType<string> {
  return text.refine((value) => form.test(value) || value.includes("{{"), `must be ${expected}`);
}

const series = fields(sourceFields).refine(
  (sources) => Object.keys(sources).length === 1,
  "must have exactly one provider, such as prometheus",
);

export const compareSchema = fields({
  canary: series,
  baseline: series,
  direction: setting(/^(increase|decrease|either)$/, "the change that is bad: increase, decrease or either"),
  minEffect: setting(
    /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?%?$/,
    'an amount such as 0.02, or a share such as "10%"',
  ).optional(),
  minSamples: setting(/^[1-9]\d{0,5}$/, "a whole number above zero").optional(),
  significance: setting(
    /^(0?\.(?=\d*[1-9])[0-4]\d*|[1-9](\.\d+)?e-0*([2-9]|[1-9]\d))$/,
    "a probability above 0 and below 0.5",
  ).optional(),
});

export type CompareConfig = z.output<typeof compareSchema>;
