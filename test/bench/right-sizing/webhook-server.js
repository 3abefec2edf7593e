// Serves the Lambda handler in the file that it is given, or else the baseline: parse the review, and allow it.
import { createServer } from "node:http";

const [bundle] = process.argv.slice(2);

function allow({ body }) {
  const { apiVersion, kind, request } = JSON.parse(body);
  return { statusCode: 200, body: JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true } }) };
}

const handler = bundle ? (await import(bundle)).handler : allow;
const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    const { method, url: rawPath, headers } = request;
    const body = Buffer.concat(chunks).toString();
    const reply = await handler({ requestContext: { http: { method } }, rawPath, rawQueryString: "", headers, body });
    response.writeHead(reply.statusCode, { "content-type": "application/json" }).end(reply.body);
  });
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
