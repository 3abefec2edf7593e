import { userInfo } from "node:os";

/** Who started a run on the embedded platform. A container's user may have no name. */
export function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    return "the local user";
  }
}
