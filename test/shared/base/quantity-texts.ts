import fc from "fast-check";

const digits = (minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...Array.from("00123456789")), minLength, maxLength });

/** Valid quantities, in every form that the grammar has. */
export const quantityTexts = fc
  .tuple(
    fc.constantFrom("", "", "", "+", "-"),
    digits(1, 7),
    fc.oneof(
      fc.constant(""),
      digits(0, 11).map((fraction) => `.${fraction}`),
    ),
    fc.oneof(
      fc.constantFrom("", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"),
      fc.integer({ min: -14, max: 12 }).map((exponent) => `e${exponent}`),
    ),
  )
  .map((parts) => parts.join(""));
