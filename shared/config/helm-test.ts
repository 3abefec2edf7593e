import * as z from "zod";
import { HOOK_KIND_NAMES } from "../helm/hook-kinds.ts";
import { dnsLabel } from "./names.ts";

const customKind = z.strictObject({ apiVersion: z.string().min(1), kind: z.string().min(1), plural: dnsLabel });

export const helmTestConfig = z
  .strictObject({
    kinds: z
      .array(z.union([z.enum(HOOK_KIND_NAMES), customKind]))
      .min(1)
      .optional()
      .describe("What a test hook may be. By default a Pod, Job, ConfigMap, Secret or ServiceAccount."),
    crossNamespaceFrom: z
      .array(dnsLabel)
      .optional()
      .describe("Namespaces, such as flux-system, whose HelmReleases and release storage may have others tested."),
    discoverConfigMaps: z
      .boolean()
      .optional()
      .describe("true also finds releases stored in ConfigMaps, so whoever can write one can have a Pod made."),
    writeBack: z.boolean().optional().describe("false leaves Helm's storage alone, and drops the right to update it."),
  })
  .describe("Runs the tests of Helm releases.");
