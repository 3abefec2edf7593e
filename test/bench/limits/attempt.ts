// Tries one limit at a multiple of its value, and prints what that took. A wrong outcome is an error.
import assert from "node:assert/strict";
import { LIMITS } from "../../limits/limits.ts";

const [name = "", factor] = process.argv.slice(2);
const { value, attempt, refusal } = LIMITS[name]!;
const before = process.cpuUsage();
const outcome = (async () => attempt(value * Number(factor)))();
await (factor === "1" ? outcome : assert.rejects(outcome, refusal));
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ seconds: (user + system) / 1e6, megabytes: process.resourceUsage().maxRSS / 1024 }));
process.exit();
