import * as z from "zod";

export const egressConfig = z
  .array(z.string())
  .default([])
  .describe("Private and in-cluster addresses that a spec's URL may reach when deployed.");
