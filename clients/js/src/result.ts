import type { DataType, Table } from "apache-arrow";
import { decodeColumn, type Value } from "./values.js";

export type Row = Record<string, Value>;

export interface MaterializedResult {
  type: "materialized";
  data: Data;
}

export interface StreamingResult {
  type: "streaming";
  /** The rows, a batch at a time. Leaving the loop early cancels the query. */
  dataStream: AsyncIterableIterator<Data>;
}

/** Rows in Arrow's layout. A column becomes JavaScript values when it is first read. */
export class Data {
  readonly #columns: Value[][] = [];

  constructor(readonly arrow: Table) {}

  get columnCount(): number {
    return this.arrow.numCols;
  }

  get rowCount(): number {
    return this.arrow.numRows;
  }

  columnName(column: number): string {
    return this.#field(column).name;
  }

  columnType(column: number): DataType {
    return this.#field(column).type;
  }

  columnNames(): string[] {
    return this.arrow.schema.fields.map((field) => field.name);
  }

  /** The keys of `toRows`: a second column `id` is `id_1`. */
  deduplicatedColumnNames(): string[] {
    const taken = new Set<string>();
    for (const name of this.columnNames()) {
      let unique = name;
      for (let suffix = 1; taken.has(unique); suffix++) unique = `${name}_${suffix}`;
      taken.add(unique);
    }
    return [...taken];
  }

  value(column: number, row: number): Value {
    this.#field(column);
    this.#columns[column] ??= this.arrow.batches.flatMap((batch) =>
      decodeColumn(batch.data.children[column]!),
    );
    const value = this.#columns[column][row];
    if (value === undefined) throw new RangeError(`the result has no row ${row}`);
    return value;
  }

  singleValue(): Value {
    if (this.columnCount === 1 && this.rowCount === 1) return this.value(0, 0);
    throw new RangeError(`expected one value, not ${this.rowCount} rows of ${this.columnCount}`);
  }

  /** `Shape` is the caller's word for what the query returns. It is not checked. */
  toRows<Shape = Row>(): Shape[] {
    const names = this.deduplicatedColumnNames();
    const toRow = (row: number) =>
      Object.fromEntries(names.map((name, column) => [name, this.value(column, row)]));
    return Array.from({ length: this.rowCount }, (_, row) => toRow(row) as Shape);
  }

  #field(column: number): { name: string; type: DataType } {
    const field = this.arrow.schema.fields[column];
    if (!field) throw new RangeError(`the result has no column ${column}`);
    return field;
  }
}
