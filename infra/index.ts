export type { RunScope } from "./api/run-paths.ts";
export { Podless, PodlessAccess, type PodlessAccessProps, type PodlessProps } from "./podless.ts";
