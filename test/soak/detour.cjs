// Preloaded into `podless serve`. Its store is the only thing that it reaches through a socket file, and those
// connections go to the soak's proxy instead.
const { Agent } = require("node:http");

const connect = Agent.prototype.createConnection;
const proxy = { host: "127.0.0.1", port: Number(process.env.SOAK_STORE_PORT) };

Agent.prototype.createConnection = function (options, callback) {
  return connect.call(this, options.socketPath ? proxy : options, callback);
};
