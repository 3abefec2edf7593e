// Preloaded into `podless serve`. Each commit of its store first asks the soak what is to become of it, and the soak
// can read the store through this process, which has the lock on it.
const { createServer } = require("node:http");
const { Level } = require("level");

const soak = `http://127.0.0.1:${process.env.SOAK_STORE_PORT}`;
const post = async (path, body) =>
  (await globalThis.fetch(soak + path, { method: "POST", body: JSON.stringify(body) })).text();

const { _batch: commit, _open: open } = Level.prototype;

Level.prototype._batch = async function (operations, options) {
  const fault = await post("/before", {});
  if (fault === "refused") throw new Error("the soak refused this commit");
  await commit.call(this, operations, options);
  await post("/stored", operations);
  if (fault === "reply dropped") throw new Error("the soak hid that this commit was stored");
};

Level.prototype._open = async function (options) {
  await open.call(this, options);
  const reader = createServer(async (_, response) => response.end(JSON.stringify(await this.iterator().all())));
  reader.listen(0, "127.0.0.1", () => void post("/reader", reader.address().port)).unref();
};
