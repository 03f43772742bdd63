// SQL through POST /v1/sql.
import { ApiError, call, parseError, request, save } from "./api";

export type Value = null | boolean | number | string | object;
export type Row = Value[];

export interface Column {
  name: string;
  type: string;
}

export interface Result {
  columns: Column[];
  rows: Row[];
  /** The tag of a statement that returns no rows, such as "CREATE TABLE". */
  command?: string;
  /** There were more than MOST_ROWS, or MOST_CHARACTERS. */
  isCut: boolean;
}

export interface Statement {
  sql: string;
  database?: string;
}

const MOST_ROWS = 250_000;
const MOST_CHARACTERS = 200e6;

export const quoteName = (...parts: string[]) =>
  parts.map((part) => `"${part.replaceAll('"', '""')}"`).join(".");

export const quoteText = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** Marks the console's own queries, which the history leaves out. */
export const OWN_QUERY = "/* console */";

/** For the console's own, small queries. Each row becomes an object. */
export async function select<T>(sql: string, database?: string): Promise<T[]> {
  const statement = { sql: sql.replace("SELECT", `SELECT ${OWN_QUERY}`), database };
  const { columns, rows } = await call<Result>("POST", "/v1/sql", statement);
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])) as T);
}

async function* linesOf(stream: ReadableStream<Uint8Array>) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const lines = next.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      yield lines;
    }
    yield [rest];
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/** Reads the result as it comes: a line for the columns, one for each row, and one to end it.
 * Aborting the request cancels the statement. */
export async function run(
  statement: Statement,
  signal: AbortSignal,
  onProgress: (rows: number) => void,
): Promise<Result> {
  const response = await request("POST", "/v1/sql", statement, { signal });
  const command = response.headers.get("Brood-Command") ?? undefined;
  const result: Result = { columns: [], rows: [], command, isCut: false };
  if (!response.body || response.status === 204) return result;

  let characters = 0;
  for await (const lines of linesOf(response.body)) {
    for (const line of lines) {
      if (line.startsWith("[")) {
        characters += line.length;
        if (result.rows.length === MOST_ROWS || characters > MOST_CHARACTERS)
          return { ...result, isCut: true };
        result.rows.push(JSON.parse(line.replace(/,$/, "")) as Row);
      } else if (line.startsWith('{"columns"')) {
        result.columns = (JSON.parse(`${line}]}`) as Result).columns;
      } else if (line.startsWith('{"error":')) {
        throw parseError(line.slice('{"error":'.length, -1), response.status);
      } else if (line.startsWith("]")) {
        return result;
      }
    }
    onProgress(result.rows.length);
  }
  throw new ApiError("the connection was lost before the result ended");
}

export interface Format {
  label: string;
  extension: string;
  type: string;
  spreadsheet?: true;
}

export const FORMATS: Format[] = [
  { label: "CSV for spreadsheets", extension: "csv", type: "text/csv", spreadsheet: true },
  { label: "CSV, exact", extension: "csv", type: "text/csv" },
  { label: "Parquet", extension: "parquet", type: "application/vnd.apache.parquet" },
  { label: "JSON", extension: "json", type: "application/json" },
];

/** Runs the statement again, and saves all its rows. */
export async function download(statement: Statement, { type, extension, spreadsheet }: Format) {
  const options = { headers: { Accept: type } };
  const response = await request("POST", "/v1/sql", { ...statement, spreadsheet }, options);
  await save(response, `result.${extension}`);
}
