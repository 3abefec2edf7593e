import { userInfo } from "node:os";

/** Who started a run on the embedded runtime. A container's user may have no name. */
export function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    return "the local user";
  }
}
