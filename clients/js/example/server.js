// The app's back end. It keeps the lasting token, and gives each page a limited one.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { BroodConnection } from "@brood/client";

const { BROOD_URL: url = "http://127.0.0.1:8433", BROOD_TOKEN: token, PORT = "3000" } = process.env;
if (!token) throw new Error("set BROOD_TOKEN to a token of the account that ran `brood demo`");
const brood = BroodConnection.create({ url, token });

const POLICY = `default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' ${url}; img-src data:`;
const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".css", "text/css"],
  [".csv", "text/csv"],
  [".js", "text/javascript"],
  [".wasm", "application/wasm"],
]);

// A real app checks here who is asking, and mints for the service account of their tenant.
async function mint() {
  const minted = await brood.createShortLivedToken({
    ttl: 600,
    databases: ["flights"],
    limits: { statement_timeout_ms: 60_000, max_rows: 500_000 },
  });
  return JSON.stringify({ url, token: minted.token });
}

/** @param {import("node:http").IncomingMessage} request */
async function answer({ method, url: target = "/" }) {
  if (method === "POST" && target === "/token") {
    return { status: 200, type: "application/json", body: await mint() };
  }
  const path = /^\/(assets\/)?\w[\w.-]*$/.test(target) ? target : "/index.html";
  const body = await readFile(new URL(`dist${path}`, import.meta.url)).catch(() => undefined);
  if (!body) return { status: 404, type: "text/plain", body: "not found" };
  return { status: 200, type: TYPES.get(extname(path)) ?? "text/plain", body };
}

const server = createServer((request, response) => {
  void answer(request)
    .catch((error) => ({ status: 502, type: "text/plain", body: String(error) }))
    .then(({ status, type, body }) => {
      response.writeHead(status, { "Content-Type": type, "Content-Security-Policy": POLICY });
      response.end(body);
    });
});

server.listen(Number(PORT), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://localhost:${port}`);
});
