/** The SDK waits for ever by default. With its three tries, a call ends well inside a function's own timeout. */
export const CLIENT_OPTIONS = {
  maxAttempts: 3,
  requestHandler: { connectionTimeout: 2000, requestTimeout: 4000, throwOnRequestTimeout: true },
} as const;

/** Compares the error's name, because each chunk of a bundle has its own copy of the SDK's classes. */
export function isAwsError(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}
