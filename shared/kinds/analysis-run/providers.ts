import * as z from "zod";
import { COMPARE_PLUGIN, compareSchema } from "./providers-compare.ts";
import { fields, text } from "./providers-fields.ts";
import { sourceFields } from "./providers-sources.ts";

const kayentaSide = fields({ scope: text, region: text, step: z.int(), start: text.optional(), end: text.optional() });

const kayenta = fields({
  address: text,
  application: text,
  canaryConfigName: text,
  metricsAccountName: text,
  configurationAccountName: text,
  storageAccountName: text,
  threshold: fields({ pass: z.int(), marginal: z.int() }),
  scopes: z.array(fields({ name: text, controlScope: kayentaSide, experimentScope: kayentaSide })),
  lookback: z.boolean().optional(),
});

/** The API server checks the Job when it is created. */
const job = fields({
  metadata: z
    .looseObject({ labels: z.record(z.string(), text).nullish(), annotations: z.record(z.string(), text).nullish() })
    .optional(),
  spec: z.record(z.string(), z.unknown()),
});

/** A metric's `provider`. That it names exactly one is for validation to say, in Argo's words. */
export const providerSchema = fields({
  ...sourceFields,
  kayenta: kayenta.optional(),
  job: job.optional(),
  plugin: z.looseObject({ [COMPARE_PLUGIN]: compareSchema.optional() }).optional(),
});

export type ProviderSpec = z.output<typeof providerSchema>;
export type ProviderConfig<Name extends keyof ProviderSpec> = NonNullable<ProviderSpec[Name]>;

/** The providers that a metric names. Each plugin counts, under its own name. */
export function providerNames({ plugin = {}, ...builtIn }: ProviderSpec): string[] {
  return [...Object.keys(builtIn), ...Object.keys(plugin)];
}
