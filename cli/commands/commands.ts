import type { Command } from "commander";

/** Every command, in the order that help shows them. Each loads only when it is used. */
export const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  analyze: async () => (await import("./analyze.ts")).analyzeCommand(),
  eval: async () => (await import("./eval.ts")).evalCommand(),
  lint: async () => (await import("./lint.ts")).lintCommand(),
  suggest: async () => (await import("./suggest.ts")).suggestCommand(),
  health: async () => (await import("./health.ts")).healthCommand(),
  test: async () => (await import("./test.ts")).testCommand(),
  chaos: async () => (await import("./chaos.ts")).chaosCommand(),
  recommend: async () => (await import("./recommend.ts")).recommendCommand(),
  admit: async () => (await import("./admit.ts")).admitCommand(),
  verify: async () => (await import("./verify.ts")).verifyCommand(),
  list: async () => (await import("./list.ts")).listCommand(),
  get: async () => (await import("./get.ts")).getCommand(),
  stop: async () => (await import("./stop.ts")).stopCommand(),
  notify: async () => (await import("./notify.ts")).notifyCommand(),
  report: async () => (await import("./report.ts")).reportCommand(),
  ui: async () => (await import("./ui.ts")).uiCommand(),
  serve: async () => (await import("./serve.ts")).serveCommand(),
  init: async () => (await import("./init.ts")).initCommand(),
  manifests: async () => (await import("./manifests.ts")).manifestsCommand(),
  doctor: async () => (await import("./doctor.ts")).doctorCommand(),
  completion: async () => (await import("./completion.ts")).completionCommand(),
};
