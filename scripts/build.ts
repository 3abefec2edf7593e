import { buildCdk } from "./build/cdk.ts";
import { buildCli } from "./build/cli.ts";
import { buildFunctions } from "./build/functions.ts";
import { buildSchema } from "./build/schema.ts";

const PARTS = { cli: buildCli, functions: buildFunctions, cdk: buildCdk, schema: buildSchema };

// `npm run build -- cli` builds only that part.
const wanted = process.argv.slice(2);
const parts = Object.entries(PARTS).filter(([name]) => wanted.length === 0 || wanted.includes(name));
await Promise.all(parts.map(([, build]) => build()));
