import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const env = { AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" };

/** `*.lab.test.ts` start real programs or the built bundles, `*.sim.test.ts` run many seeds, and the rest are quick. */
export default defineConfig({
  test: {
    // Vitest would leave a core idle, and the lab's tests mostly wait.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          name: "quick",
          env,
          include: ["test/**/*.test.ts"],
          exclude: ["**/*.{lab,sim,nodes}.test.ts"],
          testTimeout: 30_000,
          // Loading the source once for each file would take as long as the tests do.
          isolate: false,
        },
      },
      {
        test: {
          name: "simulation",
          env,
          include: ["test/**/*.sim.test.ts"],
          testTimeout: process.env.SEEDS_TIMES ? 0 : 300_000,
        },
      },
      {
        test: {
          name: "lab",
          env,
          include: ["test/**/*.lab.test.ts"],
          globalSetup: ["test/lab/upstream.ts", "test/lab/prepare.ts"],
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
