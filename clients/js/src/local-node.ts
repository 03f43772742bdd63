import { createRequire } from "node:module";
import { Worker as Thread } from "node:worker_threads";
import { LocalConnection } from "./local.js";

export type { AttachOptions } from "./local.js";

// DuckDB-Wasm speaks the Web Worker interface on both sides, which Node's threads lack.
const BOOTSTRAP = `
  const { parentPort, workerData } = require("node:worker_threads");
  globalThis.postMessage = (data, transfer) => parentPort.postMessage(data, transfer);
  parentPort.on("message", (data) => globalThis.onmessage({ data }));
  require(workerData);`;

function asWebWorker(thread: Thread): Worker {
  return {
    addEventListener: (type: string, listener: (event: { data: unknown }) => void) =>
      thread.on(type, (data) => listener({ data })),
    postMessage: thread.postMessage.bind(thread),
    terminate: thread.terminate.bind(thread),
  } as unknown as Worker;
}

async function start() {
  const require = createRequire(import.meta.url);
  const { AsyncDuckDB, VoidLogger } =
    require("@duckdb/duckdb-wasm") as typeof import("@duckdb/duckdb-wasm");
  const workerData = require.resolve("@duckdb/duckdb-wasm/dist/duckdb-node-eh.worker.cjs");
  const thread = new Thread(BOOTSTRAP, { eval: true, workerData, execArgv: [] });
  const duckdb = new AsyncDuckDB(new VoidLogger(), asWebWorker(thread));
  await new Promise((resolve, reject) => {
    thread.once("error", reject);
    duckdb
      .instantiate(require.resolve("@duckdb/duckdb-wasm/dist/duckdb-eh.wasm"))
      .then(resolve, reject);
  });
  return duckdb;
}

export class LocalDatabase extends LocalConnection {
  /** Loads nothing until the first call. From then on the process lives until `close`. */
  static create(): LocalDatabase {
    return new LocalDatabase({ start });
  }
}
