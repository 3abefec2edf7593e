// There is something left to do only if the runner killed the main step while podless was running.
if (process.env.STATE_pid && !process.env.STATE_reported) await (await import("./steps.ts")).post();
