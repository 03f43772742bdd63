import type { AsyncDuckDB } from "@duckdb/duckdb-wasm";
import { tableFromIPC } from "apache-arrow";
import { Connection, type Parameter, type QueryOptions } from "./connection.js";
import type { BroodConnection } from "./remote.js";
import { concatenate, END_OF_STREAM } from "./stream.js";

export interface AttachOptions extends QueryOptions {
  /** The local name; otherwise the server's. */
  as?: string;
  /** Fetches ranges as queries need them, instead of the whole file now. For browsers only. */
  lazy?: boolean;
}

/** What differs between a browser and Node. */
export interface Platform {
  start(): Promise<AsyncDuckDB>;
  /** Makes `url` readable as the file `name`. */
  mount?(duckdb: AsyncDuckDB, name: string, url: string, token: string): Promise<void>;
}

interface Engine {
  duckdb: AsyncDuckDB;
  connection: number;
}

function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** DuckDB-Wasm binds null, booleans, doubles and strings, and casts a string where it is used. */
function toScalar(value: Parameter): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (value instanceof Date) return value.toISOString();
  if (value === null || typeof value === "boolean" || typeof value === "string") return value;
  throw new TypeError("a local query takes only single values as parameters");
}

async function query({ duckdb, connection }: Engine, sql: string, args: readonly Parameter[] = []) {
  if (args.length === 0) return duckdb.runQuery(connection, sql);
  const statement = await duckdb.createPrepared(connection, sql);
  try {
    return await duckdb.runPrepared(connection, statement, args.map(toScalar));
  } finally {
    await duckdb.closePrepared(connection, statement);
  }
}

/** DuckDB-Wasm in a worker, which is loaded at first use. Its queries run one at a time. */
export class LocalConnection extends Connection {
  readonly #platform: Platform;
  readonly #attachedFiles = new Map<string, string>();
  #fileCount = 0;
  #engine: Promise<Engine> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  readonly #closing = new AbortController();

  protected constructor(platform: Platform) {
    super();
    this.#platform = platform;
  }

  /** Runs `sql` on the server and keeps its result as `table`. A failure leaves the old table. */
  async pull(
    server: BroodConnection,
    table: string,
    sql: string,
    args: readonly Parameter[] = [],
    options: QueryOptions = {},
  ): Promise<void> {
    const receive = async () => {
      const messages = [];
      for await (const message of server.messages(sql, args, options)) messages.push(message);
      if (messages.length === 0) throw new TypeError("the statement has no result to pull");
      return concatenate([...messages, END_OF_STREAM]);
    };
    const [stream] = await Promise.all([receive(), this.#start()]);
    await this.#inTurn(options, async ({ duckdb }) => {
      // Closing this connection rolls back whatever it has not committed.
      const connection = await duckdb.connectInternal();
      try {
        await duckdb.runQuery(connection, `BEGIN; DROP TABLE IF EXISTS main.${quote(table)}`);
        await duckdb.insertArrowFromIPCStream(connection, stream, { schema: "main", name: table });
        await duckdb.runQuery(connection, "COMMIT");
      } finally {
        await duckdb.disconnect(connection);
      }
    });
  }

  /** Attaches a read-only copy of a database or share. Call it again for a fresher one. */
  async attach(server: BroodConnection, database: string, options: AttachOptions = {}) {
    if (options.lazy && !this.#platform.mount) throw new TypeError("only browsers attach lazily");
    const [made] = await Promise.all([server.createExport(database, options), this.#start()]);
    const bytes = options.lazy ? undefined : await server.download(made, options);
    const token = await server.token();
    const alias = options.as ?? database;
    const file = `brood-export-${++this.#fileCount}.duckdb`;
    await this.#inTurn(options, async (engine) => {
      if (bytes) await engine.duckdb.registerFileBuffer(file, bytes);
      else await this.#platform.mount?.(engine.duckdb, file, made.url, token);
      try {
        await query(engine, `ATTACH OR REPLACE '${file}' AS ${quote(alias)} (READ_ONLY)`);
      } catch (error) {
        await engine.duckdb.dropFile(file);
        throw error;
      }
      const replaced = this.#attachedFiles.get(alias);
      this.#attachedFiles.set(alias, file);
      if (replaced) await engine.duckdb.dropFile(replaced);
    });
  }

  /** Lets SQL read `contents` as the file `name`, as in `FROM 'airports.csv'`. */
  async registerFile(name: string, contents: string | Blob | Uint8Array): Promise<void> {
    const bytes = new Uint8Array(await new Blob([contents]).arrayBuffer());
    await this.#inTurn({}, ({ duckdb }) => duckdb.registerFileBuffer(name, bytes));
  }

  /** Ends the worker, and with it all local data. Calls that are under way fail. */
  async close(): Promise<void> {
    this.#closing.abort(new Error("the local database is closed"));
    const engine = await this.#engine?.catch(() => undefined);
    await engine?.duckdb.terminate();
  }

  protected async *run(sql: string, args: readonly Parameter[], options: QueryOptions) {
    yield tableFromIPC(await this.#inTurn(options, (engine) => query(engine, sql, args)));
  }

  /** A start that failed, as on a bad network, is tried again by the next call. */
  #start(): Promise<Engine> {
    this.#closing.signal.throwIfAborted();
    this.#engine ??= this.#open().catch((error) => {
      this.#engine = undefined;
      throw error;
    });
    return this.#engine;
  }

  async #open(): Promise<Engine> {
    const duckdb = await this.#platform.start();
    // Without these it would fetch a lazy attachment whole, and extensions from duckdb.org.
    await duckdb.open({
      filesystem: {
        forceFullHTTPReads: false,
        allowFullHTTPReads: false,
        reliableHeadRequests: true,
      },
    });
    const engine = { duckdb, connection: await duckdb.connectInternal() };
    await query(engine, "SET autoinstall_known_extensions = false");
    await query(engine, "SET autoload_known_extensions = false");
    return engine;
  }

  /** The worker cannot be interrupted: a signal skips work that waits, and abandons work begun. */
  #inTurn<T>({ signal }: QueryOptions, work: (engine: Engine) => Promise<T>): Promise<T> {
    const signals = signal ? [this.#closing.signal, signal] : [this.#closing.signal];
    const check = () => signals.forEach((each) => each.throwIfAborted());
    check();
    const turn = this.#queue.then(async () => {
      const engine = await this.#start();
      check();
      return work(engine);
    });
    this.#queue = turn.catch(() => undefined);
    return new Promise((resolve, reject) => {
      const abort = (event: Event) => reject((event.target as AbortSignal).reason as Error);
      signals.forEach((each) => each.addEventListener("abort", abort));
      void turn
        .then(resolve, reject)
        .finally(() => signals.forEach((each) => each.removeEventListener("abort", abort)));
    });
  }
}
