const WORDS = new Map<string, boolean | null>([
  ...["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"].map((word) => [word, true] as const),
  ...["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"].map((word) => [word, false] as const),
  ...["", "~", "null", "Null", "NULL"].map((word) => [word, null] as const),
]);

const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|[1-9]\d*)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

/**
 * The value that kubectl and Helm give a scalar with no quotes. Their reader follows neither YAML 1.1 nor 1.2: `yes` and
 * `0644` are a boolean and an octal number, while `.`, `12:30` and `2030-01-01` are text.
 */
export function plainScalar(text: string): string | number | boolean | null {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (NOT_FINITE.test(text)) throw new Error(`${text} is a number that JSON cannot hold`);
  return numberIn(text) ?? text;
}

function numberIn(text: string): number | undefined {
  // After a leading dot an underscore must stand between digits. After a digit or a sign it may stand anywhere.
  if (text.startsWith(".")) return decimalIn(text.replace(/(?<=\d)_(?=\d)/g, ""));
  if (text.startsWith("_")) return undefined;
  const digits = text.replaceAll("_", "");
  return integerIn(digits) ?? decimalIn(digits);
}

/** It must fit in 64 bits. A binary number may also have its sign after the prefix. */
function integerIn(text: string): number | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined) return undefined;
  const size = Number(digits.replace(/^0(?=\d)/, "0o"));
  if (size > 2 ** (sign ? 63 : 64)) return undefined;
  return sign === "-" ? -size : size;
}

function decimalIn(text: string): number | undefined {
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
