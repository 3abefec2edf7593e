import { quoted } from "../../base/text.ts";
import { ConditionError, unsupported } from "../errors.ts";
import { formatJson, formatValue } from "../format.ts";
import { resultValue } from "../result.ts";
import { ANY, STRING } from "../types.ts";
import { asText, decodeUtf8, encodeUtf8, typeNameOf, typeOf, type Value } from "../values.ts";
import { anything, takes, text, type Builtin } from "./builtin.ts";

const TYPE_NAMES = new Map(Object.entries({ int64: "int", float64: "float", list: "array" }));

function fromJson(json: string): Value {
  const refuseOverflow = (_: string, value: unknown): unknown => {
    if (value === Infinity || value === -Infinity) throw new RangeError();
    return value;
  };
  let data: unknown;
  try {
    data = JSON.parse(json, refuseOverflow);
  } catch {
    throw new ConditionError(`${quoted(json)} is not JSON`);
  }
  return resultValue(data);
}

function fromBase64(encoded: string): string {
  const joined = encoded.replace(/[\r\n]/g, "");
  if (joined.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(joined)) {
    throw new ConditionError(`${quoted(encoded)} is not base64`);
  }
  return decodeUtf8(Uint8Array.from(atob(joined), (byte) => byte.charCodeAt(0)));
}

function toBase64(plain: string): string {
  return btoa(Array.from(encodeUtf8(plain), (byte) => String.fromCharCode(byte)).join(""));
}

export const ENCODINGS: Record<string, Builtin> = {
  type: {
    check: takes([anything], STRING),
    run: ([value = null]) => {
      const { kind } = typeOf(value);
      if (kind === "named") throw unsupported(`the type of a ${typeNameOf(value)}`);
      return TYPE_NAMES.get(kind) ?? kind;
    },
  },
  string: { check: takes([anything], STRING), run: ([value = null], { budget }) => formatValue(value, budget) },
  toJSON: { check: takes([anything], STRING), run: ([value = null], { budget }) => formatJson(value, budget) },
  fromJSON: {
    check: takes([text], ANY),
    run: ([json], { budget }) => {
      budget.spend(asText(json).length);
      return fromJson(asText(json));
    },
  },
  toBase64: { check: takes([text], STRING), run: ([plain]) => toBase64(asText(plain)) },
  fromBase64: { check: takes([text], STRING), run: ([encoded]) => fromBase64(asText(encoded)) },
};
