import * as z from "zod";
import { dnsLabel } from "./names.ts";

export const analysisConfig = z
  .strictObject({
    credentialsNamespace: dnsLabel.optional().describe("Where providers' credential Secrets are, such as Datadog's."),
  })
  .describe("Runs Argo Rollouts analyses.");
