import { PREFIX } from "../../shared/config/names.ts";

/** What a user may put on a HelmRelease or a namespace. */
export const SETTINGS = {
  schedule: `${PREFIX}test-schedule`,
  timeZone: `${PREFIX}test-time-zone`,
  /** Any new value asks for one more test. */
  request: `${PREFIX}test-requested-at`,
  keepGoing: `${PREFIX}test-keep-going`,
  /** For a namespace. A HelmRelease has `spec.test.timeout`. */
  timeout: `${PREFIX}test-timeout`,
} as const;

/** What we put on a HelmRelease. */
export const RESULT = {
  result: `${PREFIX}test-result`,
  ready: `${PREFIX}test-ready`,
  revision: `${PREFIX}test-revision`,
  /** A revision's number is reused after an uninstall, but the snapshot's digest is not. */
  digest: `${PREFIX}test-digest`,
  hooks: `${PREFIX}test-hooks`,
  run: `${PREFIX}test-run`,
  endedAt: `${PREFIX}test-ended-at`,
} as const;

/** Why an opted-in HelmRelease is not being tested, or not as it asks. */
export const NOTICE = `${PREFIX}test-notice`;
