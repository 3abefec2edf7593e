import { messageOf } from "../../../shared/base/errors.ts";
import { eventually } from "../../lab/eventually.ts";
import type { Deployment } from "./deploy.ts";

type Check<T> = () => T | Promise<T>;

/** How far the clock is moved before it is clear that what is waited for will not come. */
const HORIZON_MS = 6 * 3600_000;

/** Ways to wait that are like `eventually`, but fail as soon as there is a problem, and say what went wrong. */
export function waiting(
  { harness: { timeline }, problems, functions }: Deployment,
  takeProblems: () => Promise<string[]>,
) {
  async function until<T>(check: Check<T>, what = "a condition") {
    const giveUp = () => {
      if (problems.length > 0) throw new Error("The rehearsal has a problem.");
    };
    try {
      return await eventually(check, { what, giveUp });
    } catch (cause) {
      const logged = functions.flatMap((each) => each.logs().match(/^.*"(WARN|ERROR)".*$/gm) ?? []);
      throw new Error([messageOf(cause), ...(await takeProblems()), ...logged.slice(-5)].join("\n"), { cause });
    }
  }

  return {
    /** In real time. */
    until: <T>(check: Check<T>) => until(check, check.toString()),
    /** Whenever nothing is running and `check` fails, the clock jumps to the next thing that is due. */
    skipUntil<T>(check: Check<T>) {
      const horizon = timeline.now() + HORIZON_MS;
      const mayJump = () => problems.length === 0 && (timeline.next() ?? Infinity) <= horizon;
      return until(async () => {
        await timeline.settle();
        while (mayJump()) {
          const result = await Promise.resolve()
            .then(check)
            .catch(() => false as const);
          if (result !== false) return result;
          await timeline.skipTo(timeline.next() ?? 0);
        }
        return check();
      }, check.toString());
    },
  };
}
