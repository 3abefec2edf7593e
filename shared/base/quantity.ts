import * as z from "zod";

/** Kubernetes has no such bounds, but a dozen characters could otherwise ask for a number of gigabytes. */
const MAX_TEXT_CHARS = 100;
const MAX_EXPONENT = 1000;

/** A Kubernetes Quantity, exactly. */
interface Quantity {
  /** In billionths, the finest that Kubernetes keeps. */
  readonly nano: bigint;
  /** The family of suffixes that its canonical text uses. */
  readonly format: "decimal" | "binary" | "exponent";
}

export class InvalidQuantity extends Error {
  override readonly name = "InvalidQuantity";
}

export const MILLI = 1_000_000n;
export const ONE = 1000n * MILLI;
export const MEBI = 2n ** 20n * ONE;

const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const MAX_BINARY_NANO = (2n ** 63n - 1n) * ONE;
const FORM = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+)|([A-Za-z]*))$/;

/** Reads text as the API server does, rounding away from zero to `1n`. */
export function parseQuantity(given: string): Quantity {
  const text = given.trim();
  if (text.length > MAX_TEXT_CHARS) throw new InvalidQuantity(`a quantity has at most ${MAX_TEXT_CHARS} characters`);
  const [matched, sign, whole = "", fraction = "", exponent, suffix = ""] = FORM.exec(text) ?? [];
  const [decimal, binary] = [DECIMAL.indexOf(suffix), BINARY.indexOf(suffix)];
  if (!matched || (decimal < 0 && binary < 0)) {
    throw new InvalidQuantity(`${JSON.stringify(text)} is not a quantity such as "250m", "2" or "512Mi"`);
  }
  if (Math.abs(Number(exponent ?? 0)) > MAX_EXPONENT) {
    throw new InvalidQuantity(`the exponent of ${JSON.stringify(text)} is over ${MAX_EXPONENT}`);
  }

  const format = exponent !== undefined ? "exponent" : binary > 0 ? "binary" : "decimal";
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(Math.max(binary, 0));
  const power = (format === "decimal" ? 3 * decimal : 9 + Number(exponent ?? 0)) - fraction.length;
  const exact = power >= 0 ? digits * 10n ** BigInt(power) : divideUp(digits, 10n ** BigInt(-power));
  const size = format === "binary" && exact > MAX_BINARY_NANO ? MAX_BINARY_NANO : exact;
  return { nano: sign === "-" ? -size : size, format };
}

/** The canonical text: the largest suffix of its family that leaves a whole number. */
export function formatQuantity({ nano, format }: Quantity): string {
  if (nano === 0n) return "0";
  if (nano < 0n) return `-${formatQuantity({ nano: -nano, format })}`;
  if (format === "binary" && nano % ONE === 0n && nano >= 1024n * ONE) {
    const [digits, times] = divideOut(nano / ONE, 1024n, BINARY.length - 1);
    return `${digits}${BINARY[times] ?? ""}`;
  }
  if (format === "exponent") {
    const [digits, times] = divideOut(nano, 1000n, Infinity);
    return times === 3 ? String(digits) : `${digits}e${3 * times - 9}`;
  }
  const [digits, times] = divideOut(nano, 1000n, DECIMAL.length - 1);
  return `${digits}${DECIMAL[times] ?? ""}`;
}

/** Away from zero, to a multiple of `unit`. */
export function roundUp(nano: bigint, unit: bigint): bigint {
  return nano < 0n ? -roundUp(-nano, unit) : divideUp(nano, unit) * unit;
}

function divideUp(value: bigint, divisor: bigint): bigint {
  return (value + divisor - 1n) / divisor;
}

function divideOut(value: bigint, base: bigint, mostTimes: number): [rest: bigint, times: number] {
  let [rest, times] = [value, 0];
  for (; times < mostTimes && rest % base === 0n; times++) rest /= base;
  return [rest, times];
}

/** Billionths of a core or of a byte. */
export type Amount = bigint;

/** As a pod's resources are stored: rounded up to `1m`. */
export function amountOf(text: string): Amount {
  const { nano } = parseQuantity(text);
  if (nano < 0n) throw new InvalidQuantity(`${JSON.stringify(text)} must not be negative`);
  return roundUp(nano, MILLI);
}

/** A quantity in YAML or JSON, where `cpu: 2` is a number. */
const stated = z.union([z.string(), z.number()], { error: 'must be a quantity such as "250m", "2" or "512Mi"' });

function checked(value: string | number, context: z.RefinementCtx): Amount {
  try {
    return amountOf(String(value));
  } catch (error) {
    if (!(error instanceof InvalidQuantity)) throw error;
    context.issues.push({ code: "custom", message: error.message, input: value });
    return z.NEVER;
  }
}

export const quantityAmount = stated.transform(checked);

/** For what is stored as JSON: it stays text, to be read with `amountOf`. */
export const quantityText = stated.transform((value, context) => {
  checked(value, context);
  return String(value);
});
