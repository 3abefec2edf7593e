import { DEFINITIONS } from "../../functions/registry.ts";
import { bundle } from "./bundle.ts";
import { builtinsOnDemand, oneFileAtStart } from "./fast-start.ts";

/** Each function becomes `dist/functions/NAME/handler.mjs`, which exports `handler`. */
export async function buildFunctions(): Promise<void> {
  await Promise.all(
    DEFINITIONS.map(({ name }) =>
      bundle(`functions/${name}`, {
        entryPoints: { handler: `functions/${name}/handler.ts` },
        outExtension: { ".js": ".mjs" },
        target: "node24",
        banner: {},
        sourcemap: true,
        plugins: [builtinsOnDemand, oneFileAtStart(`functions/${name}/handler.ts`)],
      }),
    ),
  );
}
