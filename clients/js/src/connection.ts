import { Table } from "apache-arrow";
import { Data, type MaterializedResult, type StreamingResult } from "./result.js";

export type Parameter =
  | null
  | boolean
  | number
  | bigint
  | string
  | Date
  | readonly Parameter[]
  | { readonly [name: string]: Parameter };

export interface QueryOptions {
  /** Cancels the query, which then fails with the signal's reason. */
  signal?: AbortSignal;
}

export type Safe<Result> = { status: "success"; result: Result } | { status: "error"; err: Error };

function safely<Result>(pending: Promise<Result>): Promise<Safe<Result>> {
  return pending.then(
    (result) => ({ status: "success", result }),
    (err: Error) => ({ status: "error", err }),
  );
}

/** A statement to run several times. It holds nothing but its SQL. */
export interface PreparedQuery {
  query(...args: Parameter[]): Promise<MaterializedResult>;
  send(...args: Parameter[]): Promise<StreamingResult>;
  close(): Promise<void>;
}

interface QueuedQuery {
  outcome: Promise<Safe<MaterializedResult>>;
  controller: AbortController;
  hasEnded: boolean;
}

/** The ways to run a query, which are the same on the server and in DuckDB-Wasm. */
export abstract class Connection {
  readonly #queued = new Map<string, QueuedQuery>();
  #queuedCount = 0;
  #endOfQueue: Promise<unknown> = Promise.resolve();

  /** The result in parts, of which there is at least one. */
  protected abstract run(
    sql: string,
    args: readonly Parameter[],
    options: QueryOptions,
  ): AsyncGenerator<Table, void>;

  evaluateQuery(sql: string, options?: QueryOptions): Promise<MaterializedResult> {
    return this.evaluatePreparedStatement(sql, [], options);
  }

  /** `args` are the values of `$1`, `$2`, ... or of `?`. */
  async evaluatePreparedStatement(
    sql: string,
    args: readonly Parameter[],
    options: QueryOptions = {},
  ): Promise<MaterializedResult> {
    const parts = [];
    for await (const part of this.run(sql, args, options)) parts.push(part);
    const batches = parts.flatMap((part) => part.batches);
    return { type: "materialized", data: new Data(new Table(parts[0]!.schema, batches)) };
  }

  evaluateStreamingQuery(sql: string, options?: QueryOptions): Promise<StreamingResult> {
    return this.evaluateStreamingPreparedStatement(sql, [], options);
  }

  /** Resolves with the first rows, so a statement that cannot start fails here. */
  async evaluateStreamingPreparedStatement(
    sql: string,
    args: readonly Parameter[],
    options: QueryOptions = {},
  ): Promise<StreamingResult> {
    const parts = this.run(sql, args, options);
    const ahead = [await parts.next()];
    // Not a generator, whose `return` would do nothing before its first `next`.
    const dataStream: AsyncIterableIterator<Data> = {
      async next() {
        const part = ahead.pop() ?? (await parts.next());
        return part.done ? part : { done: false, value: new Data(part.value) };
      },
      async return() {
        ahead.pop();
        await parts.return();
        return { done: true, value: undefined };
      },
      [Symbol.asyncIterator]: () => dataStream,
    };
    return { type: "streaming", dataStream };
  }

  /** Sends nothing, so a fault in the SQL shows when it is first run. */
  prepareQuery(sql: string): Promise<PreparedQuery> {
    return Promise.resolve({
      query: (...args) => this.evaluatePreparedStatement(sql, args),
      send: (...args) => this.evaluateStreamingPreparedStatement(sql, args),
      close: () => Promise.resolve(),
    });
  }

  /** Runs a query once those queued before it have ended. Returns its id. */
  enqueueQuery(sql: string, args: readonly Parameter[] = []): string {
    const controller = new AbortController();
    const { signal } = controller;
    const earlier = this.#endOfQueue;
    const cancelled = new Promise((resolve) => signal.addEventListener("abort", resolve));
    const evaluate = async () => {
      await Promise.race([earlier, cancelled]);
      signal.throwIfAborted();
      return this.evaluatePreparedStatement(sql, args, { signal });
    };
    const outcome = safely(evaluate().finally(() => (query.hasEnded = true)));
    const query: QueuedQuery = { outcome, controller, hasEnded: false };
    this.#endOfQueue = Promise.all([earlier, outcome]).then(() => undefined);
    const id = String(++this.#queuedCount);
    this.#queued.set(id, query);
    return id;
  }

  /** A queued query's result is kept until this has given it, once. */
  async evaluateQueuedQuery(id: string): Promise<MaterializedResult> {
    const outcome = await this.#queued.get(id)?.outcome;
    if (!outcome) throw new RangeError(`no query ${id} is queued`);
    this.#queued.delete(id);
    if (outcome.status === "error") throw outcome.err;
    return outcome.result;
  }

  /** Gives false if the query had ended. Otherwise it fails with an AbortError. */
  cancelQuery(id: string, message = "the query was cancelled"): Promise<boolean> {
    const query = this.#queued.get(id);
    query?.controller.abort(new DOMException(message, "AbortError"));
    return Promise.resolve(query?.hasEnded === false);
  }

  safeEvaluateQueuedQuery(id: string): Promise<Safe<MaterializedResult>> {
    return safely(this.evaluateQueuedQuery(id));
  }

  safeEvaluateQuery(sql: string, options?: QueryOptions): Promise<Safe<MaterializedResult>> {
    return safely(this.evaluateQuery(sql, options));
  }

  safeEvaluatePreparedStatement(
    sql: string,
    args: readonly Parameter[],
    options?: QueryOptions,
  ): Promise<Safe<MaterializedResult>> {
    return safely(this.evaluatePreparedStatement(sql, args, options));
  }
}
