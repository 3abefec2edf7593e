// All that cli/ may import from this function.
export { ingestEndpoints } from "./endpoints.ts";
