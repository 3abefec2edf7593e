/** The change that the test looks for, of the first sample against the second. */
export type Direction = "increase" | "decrease" | "either";

/** With a sample this small and no ties, the normal curve fits badly and counting is cheap. */
const MAX_EXACT_SAMPLES = 8;
/** Below this the series converges quickly, and above it the continued fraction does. */
const CROSSOVER = 2.5;
const TERMS = 200;

/**
 * The Mann-Whitney U test, with the choices of SciPy's `mannwhitneyu(method="auto")`: exact for a small sample without
 * ties, and otherwise the normal approximation, corrected for ties and for continuity. No value may be NaN.
 */
export function mannWhitney(
  first: readonly number[],
  second: readonly number[],
  direction: Direction,
): { u: number; p: number } {
  const [m, n] = [first.length, second.length];
  const { u, ties } = statistic(first, second);
  const extreme = { increase: u, decrease: m * n - u, either: Math.max(u, m * n - u) }[direction];
  const tail =
    ties === 0 && Math.min(m, n) <= MAX_EXACT_SAMPLES ? exactTail(extreme, m, n) : approximateTail(extreme, m, n, ties);
  return { u, p: Math.min(1, direction === "either" ? 2 * tail : tail) };
}

/** `u` counts the pairs in which the first sample is higher, and half of those that tie. `ties` is the sum of t³ - t. */
function statistic(first: readonly number[], second: readonly number[]): { u: number; ties: number } {
  const [a, b] = [Float64Array.from(first).sort(), Float64Array.from(second).sort()];
  let [i, j, u, ties] = [0, 0, 0, 0];
  while (i < a.length || j < b.length) {
    const value = Math.min(a[i] ?? Infinity, b[j] ?? Infinity);
    const [fromA, below] = [i, j];
    while (a[i] === value) i++;
    while (b[j] === value) j++;
    u += (i - fromA) * (below + (j - below) / 2);
    const tied = i - fromA + (j - below);
    ties += tied ** 3 - tied;
  }
  return { u, ties };
}

function approximateTail(u: number, m: number, n: number, ties: number): number {
  const total = m + n;
  const variance = ((m * n) / 12) * (total + 1 - ties / (total * (total - 1)));
  // With every value the same there is no evidence of any change.
  return variance > 0 ? normalTail((u - (m * n) / 2 - 0.5) / Math.sqrt(variance)) : 1;
}

/** The chance of `u` or more. The orders that give each U are the coefficients of a Gaussian binomial. */
function exactTail(u: number, m: number, n: number): number {
  // The distribution is symmetric, and the nearer end is the one that sums without rounding trouble.
  if (u <= (m * n) / 2) return u === 0 ? 1 : 1 - exactTail(m * n - u + 1, m, n);
  const [small, large] = [Math.min(m, n), Math.max(m, n)];
  const orders = new Float64Array(m * n - u + 1);
  const count = (k: number): number => (k < 0 ? 0 : (orders[k] ?? 0));
  orders[0] = 1;
  let all = 1;
  for (let i = 1; i <= small; i++) {
    for (let k = orders.length - 1; k >= 0; k--) orders[k] = count(k) - count(k - large - i);
    for (let k = 0; k < orders.length; k++) orders[k] = count(k) + count(k - i);
    all *= (large + i) / i;
  }
  return orders.reduce((sum, ways) => sum + ways, 0) / all;
}

/** The chance that a standard normal value is above `z`, to about 13 digits even far out in the tail. */
function normalTail(z: number): number {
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
