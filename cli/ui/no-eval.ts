import { config } from "zod";

// zod tries `new Function` as it builds a schema, and the page's policy forbids that. So this is imported first.
config({ jitless: true });
