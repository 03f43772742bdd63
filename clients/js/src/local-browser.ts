import { LocalConnection, type Platform } from "./local.js";

export type { AttachOptions } from "./local.js";

// Bundlers copy the files that `new URL(..., import.meta.url)` names to the app's own origin.
function browser(): Platform {
  let worker: Worker;
  return {
    async start() {
      const { AsyncDuckDB, VoidLogger } = await import("@duckdb/duckdb-wasm");
      const wasm = new URL("@duckdb/duckdb-wasm/dist/duckdb-eh.wasm", import.meta.url);
      const script = new URL(
        "@duckdb/duckdb-wasm/dist/duckdb-browser-eh.worker.js",
        import.meta.url,
      );
      worker = new Worker(new URL("./worker.js", import.meta.url));
      worker.postMessage({ script: script.href } satisfies WorkerOrder);
      const duckdb = new AsyncDuckDB(new VoidLogger(), worker);
      // DuckDB-Wasm never settles a call whose worker has failed.
      await new Promise((resolve, reject) => {
        worker.addEventListener("error", ({ message }) => {
          worker.terminate();
          reject(new Error(`could not load DuckDB-Wasm: ${message ?? "its worker is missing"}`));
        });
        duckdb.instantiate(wasm.href).then(resolve, reject);
      });
      return duckdb;
    },

    async mount(duckdb, name, url, token) {
      const { DuckDBDataProtocol } = await import("@duckdb/duckdb-wasm");
      worker.postMessage({ grant: { url, token } } satisfies WorkerOrder);
      // With its page cache on, one failed range would spoil the file for good.
      const directIO = true;
      await duckdb.registerFileURL(name, url, DuckDBDataProtocol.HTTP, directIO);
    },
  };
}

export class LocalDatabase extends LocalConnection {
  /** Loads nothing until the first call. */
  static create(): LocalDatabase {
    return new LocalDatabase(browser());
  }
}
