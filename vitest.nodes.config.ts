import { defineConfig } from "vitest/config";

// These tests start programs that listen on every address, and change the network that they are in.
if (!process.env.PODLESS_IN_SANDBOX) throw new Error("Run the tests on real nodes with `npm run test:nodes`.");

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" },
    globalSetup: ["test/lab/upstream.ts"],
    include: ["test/{nodes,peers,guides}/**/*.nodes.test.ts"],
    // Each file starts a cluster, and the nodes' addresses are fixed.
    fileParallelism: false,
    // Tests of rollouts spend their time waiting for the kubelet's back-off.
    maxConcurrency: 20,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
