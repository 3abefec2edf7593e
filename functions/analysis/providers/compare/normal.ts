/** Below this the series converges quickly, and above it the continued fraction does. */
const CROSSOVER = 2.5;
const TERMS = 200;

/** The chance that a standard normal value is above `z`, to about 13 digits even far out in the tail. */
export function normalTail(z: number): number {
  if (z < 0) return 1 - normalTail(-z);
  const density = Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
  if (z < CROSSOVER) {
    // The area from 0 to z is the density times z + z³/3 + z⁵/(3·5) + ...
    let sum = 0;
    for (let k = 1, term = z; k <= TERMS; k++) {
      sum += term;
      term *= (z * z) / (2 * k + 1);
    }
    return 0.5 - density * sum;
  }
  // Laplace's fraction: the density over z + 1/(z + 2/(z + 3/...)).
  let fraction = z;
  for (let k = TERMS; k >= 1; k--) fraction = z + k / fraction;
  return density / fraction;
}
