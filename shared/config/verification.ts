import * as z from "zod";
import { durationText } from "../base/duration.ts";
import { dnsName } from "./names.ts";

const qualifiedName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9-]{0,62}\/[a-z0-9][a-z0-9.-]{0,252}$/, 'must be "namespace/name"');

const trigger = z
  .strictObject({
    name: dnsName.describe("What its Verifications are called."),
    stage: qualifiedName.optional().describe('Once for each new Freight in this Kargo Stage, as "namespace/name".'),
    release: qualifiedName.optional().describe('Once for each new revision of this release, as "namespace/name".'),
    driver: z.enum(["secret", "configmap"]).optional().describe("Where that release is stored. By default secret."),
    cron: z.string().max(200).optional().describe('At these times: five fields, as in "0 2 * * *".'),
    timeZone: z.string().optional().describe("The cron's. By default UTC."),
    files: z
      .array(z.string().min(1))
      .min(1)
      .optional()
      .describe("The Verification and its templates, relative to this file. In code, give spec instead."),
    // Every function parses this configuration when it starts, so the spec is left to `checkTriggers`.
    spec: z.record(z.string(), z.unknown()).optional().describe("The Verification's spec, in place of files."),
    args: z
      .array(z.strictObject({ name: z.string(), value: z.string() }))
      .default([])
      .describe("Values for its arguments."),
    labels: z.record(z.string(), z.string()).optional().describe("For its events."),
    timeout: durationText.default("24h").describe("How long one Verification may take."),
  })
  .check(({ value, issues }) => {
    const refuse = (path: string[], message: string): void =>
      void issues.push({ code: "custom", path, message, input: value });
    if ([value.stage, value.release, value.cron].filter((each) => each !== undefined).length !== 1)
      refuse([], "needs exactly one of stage, release, cron");
    if ((value.files === undefined) === (value.spec === undefined)) refuse([], "needs exactly one of files, spec");
    if (value.driver !== undefined && value.release === undefined) refuse(["driver"], "is only for a release");
    if (value.timeZone !== undefined && value.cron === undefined) refuse(["timeZone"], "is only for a cron");
  });

export const verificationConfig = z
  .strictObject({ triggers: z.array(trigger).max(100).default([]) })
  .check(({ value: { triggers }, issues }) => {
    for (const [index, { name }] of triggers.entries()) {
      const message = `an earlier trigger is also called "${name}"`;
      if (triggers.findIndex((other) => other.name === name) < index)
        issues.push({ code: "custom", path: ["triggers", index, "name"], message, input: name });
    }
  })
  .describe("Starts Verifications by itself. One that is asked for needs only the capabilities of its steps.");

export type TriggerConfig = z.output<typeof trigger>;
