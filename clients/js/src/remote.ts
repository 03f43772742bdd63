import { Table, tableFromIPC } from "apache-arrow";
import { Connection, type Parameter, type QueryOptions } from "./connection.js";
import { BroodError, cutShort, isProblem } from "./error.js";
import { concatenate, readMessages } from "./stream.js";

export interface ConnectionOptions {
  /** The server's HTTP address, such as `https://brood.example:8433`. */
  url: string;
  /** A function is called for the first request, and again whenever the server refuses its token. */
  token: string | (() => string | Promise<string>);
  /** The current database; otherwise the account's default. */
  database?: string;
  /** Connections with the same hint go to the same replica, and so share its caches. */
  sessionHint?: string;
}

export interface TokenTerms {
  token_type?: "read_scaling" | "read_write";
  /** Seconds; an hour unless given. */
  ttl?: number;
  databases?: string[];
  limits?: { statement_timeout_ms?: number; max_rows?: number; cpu_seconds_per_hour?: number };
}

export interface ShortLivedToken {
  id: string;
  token: string;
  expire_at: string;
}

export interface Export {
  url: string;
  bytes: number;
  expires_at: string;
}

const ARROW = "application/vnd.apache.arrow.stream";

/** JSON.stringify would refuse a bigint, and turn NaN, undefined and a bad date into NULL. */
function toJson(value: Parameter): string {
  if (typeof value === "bigint") {
    return BigInt.asIntN(64, value) === value ? String(value) : `"${value}"`;
  }
  if (typeof value === "number" && !Number.isFinite(value)) return `"${value}"`;
  if (value instanceof Date) return `"${value.toISOString()}"`;
  if (Array.isArray(value)) return `[${Array.from(value as Parameter[], toJson).join()}]`;
  if (value === null || ["boolean", "number", "string"].includes(typeof value)) {
    return JSON.stringify(value);
  }
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind !== "Object") throw new TypeError(`cannot send ${kind} as a parameter`);
  const members = Object.entries(value as Record<string, Parameter>);
  return `{${members.map(([name, member]) => `${toJson(name)}:${toJson(member)}`).join()}}`;
}

async function refusal(response: Response): Promise<BroodError> {
  const { status } = response;
  const body: unknown = await response.json().catch(() => undefined);
  const problem = isProblem(body) ? body : { message: `the server answered with status ${status}` };
  return new BroodError(problem, { status });
}

/** Runs queries on a Brood server. Each is a request of its own, and they may overlap. */
export class BroodConnection extends Connection {
  readonly #options: ConnectionOptions;
  readonly #url: string;
  #token: Promise<string> | undefined;

  private constructor(options: ConnectionOptions) {
    super();
    this.#options = options;
    this.#url = new URL(options.url).href.replace(/\/$/, "");
  }

  /** Sends nothing until the first query. */
  static create(options: ConnectionOptions): BroodConnection {
    return new BroodConnection(options);
  }

  /** For a back end: a token to hand to a page. It is read-scaling unless `terms` say otherwise. */
  async createShortLivedToken(terms: TokenTerms = {}): Promise<ShortLivedToken> {
    const response = await this.#post("/v1/tokens/short-lived", JSON.stringify(terms));
    return (await response.json()) as ShortLivedToken;
  }

  /** Has the server write a database or an attached share as a DuckDB file. */
  async createExport(database: string, { signal }: QueryOptions = {}): Promise<Export> {
    const response = await this.#post("/v1/exports", JSON.stringify({ database }), signal);
    const { path, ...made } = (await response.json()) as Export & { path: string };
    // Behind a proxy the server may not know the address at which we reach it.
    return { ...made, url: this.#url + path };
  }

  /** @internal */
  async download({ url, bytes }: Export, { signal }: QueryOptions): Promise<Uint8Array> {
    const response = await this.#send(url, { signal });
    const file = await response.arrayBuffer().catch((cause) => {
      signal?.throwIfAborted();
      throw cutShort(cause);
    });
    if (file.byteLength !== bytes) throw cutShort();
    return new Uint8Array(file);
  }

  /** @internal The result's Arrow messages, or none if the statement has no result. */
  async *messages(
    sql: string,
    args: readonly Parameter[],
    { signal }: QueryOptions,
  ): AsyncGenerator<Uint8Array, void> {
    const { database, sessionHint } = this.#options;
    const request = toJson({
      sql,
      params: args,
      ...(database && { database }),
      ...(sessionHint && { session_hint: sessionHint }),
    });
    const response = await this.#post("/v1/sql", request, signal, ARROW);
    if (response.status === 204 || !response.body) return;
    try {
      for await (const message of readMessages(response.body)) {
        signal?.throwIfAborted();
        yield message;
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    }
  }

  /** @internal Requests that overlap share one call of the token function, unless it fails. */
  token(): Promise<string> {
    const { token } = this.#options;
    this.#token ??= Promise.resolve(typeof token === "string" ? token : token()).catch((error) => {
      this.#token = undefined;
      throw error;
    });
    return this.#token;
  }

  protected async *run(sql: string, args: readonly Parameter[], options: QueryOptions) {
    let schema: Uint8Array | undefined;
    let hasRows = false;
    for await (const message of this.messages(sql, args, options)) {
      if (schema) {
        hasRows = true;
        yield tableFromIPC(concatenate([schema, message]));
      }
      schema ??= message;
    }
    if (!hasRows) yield schema ? tableFromIPC(schema) : new Table();
  }

  #post(path: string, body: string, signal?: AbortSignal, accept = "application/json") {
    const headers = { Accept: accept, "Content-Type": "application/json" };
    return this.#send(this.#url + path, { method: "POST", headers, body, signal });
  }

  /** A request that was refused for its token has not run, so it is safe to repeat. */
  async #send(url: string, request: RequestInit): Promise<Response> {
    const token = this.token();
    let response = await this.#fetch(url, request, await token);
    if (response.status === 401 && typeof this.#options.token === "function") {
      await response.body?.cancel();
      if (this.#token === token) this.#token = undefined;
      response = await this.#fetch(url, request, await this.token());
    }
    if (!response.ok) throw await refusal(response);
    return response;
  }

  async #fetch(url: string, request: RequestInit, token: string): Promise<Response> {
    const headers = { ...request.headers, Authorization: `Bearer ${token.trim()}` };
    try {
      return await fetch(url, { ...request, headers });
    } catch (cause) {
      request.signal?.throwIfAborted();
      const message = `could not reach the server at ${this.#url}`;
      const hint = "A page on another origin must be listed in the server's --cors-origins.";
      throw new BroodError({ message, hint, sqlstate: "08001" }, { cause });
    }
  }
}
