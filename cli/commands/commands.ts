import type { Command } from "commander";

/** The headings in help, each by the command that it stands above. */
export const HEADINGS: Readonly<Record<string, string>> = {
  analyze: "Judge a release:",
  lint: "Write a gate:",
  chaos: "Drills and right-sizing:",
  list: "See what has run:",
  serve: "Set up and operate:",
};

/** Every command, in the order that help shows them. Each loads only when it is used. */
export const COMMANDS: Readonly<Record<string, () => Promise<Command>>> = {
  analyze: async () => (await import("./analyze.ts")).analyzeCommand(),
  health: async () => (await import("./health.ts")).healthCommand(),
  test: async () => (await import("./test.ts")).testCommand(),
  verify: async () => (await import("./verify.ts")).verifyCommand(),
  lint: async () => (await import("./lint.ts")).lintCommand(),
  suggest: async () => (await import("./suggest.ts")).suggestCommand(),
  eval: async () => (await import("./eval.ts")).evalCommand(),
  chaos: async () => (await import("./chaos.ts")).chaosCommand(),
  recommend: async () => (await import("./recommend.ts")).recommendCommand(),
  admit: async () => (await import("./admit.ts")).admitCommand(),
  list: async () => (await import("./list.ts")).listCommand(),
  get: async () => (await import("./get.ts")).getCommand(),
  stop: async () => (await import("./stop.ts")).stopCommand(),
  ui: async () => (await import("./ui.ts")).uiCommand(),
  report: async () => (await import("./report.ts")).reportCommand(),
  serve: async () => (await import("./serve.ts")).serveCommand(),
  init: async () => (await import("./init.ts")).initCommand(),
  install: async () => (await import("./install.ts")).installCommand(),
  uninstall: async () => (await import("./install.ts")).uninstallCommand(),
  manifests: async () => (await import("./manifests.ts")).manifestsCommand(),
  doctor: async () => (await import("./doctor.ts")).doctorCommand(),
  status: async () => (await import("./status.ts")).statusCommand(),
  notify: async () => (await import("./notify.ts")).notifyCommand(),
  completion: async () => (await import("./completion.ts")).completionCommand(),
};
