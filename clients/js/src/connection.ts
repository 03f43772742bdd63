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

/** The ways to run a query, which are the same on the server and in DuckDB-Wasm. */
export abstract class Connection {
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
