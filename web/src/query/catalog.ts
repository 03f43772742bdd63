// What the tree and the completion know.
import { type Column, select } from "../sql";

export interface Relation {
  schema: string;
  name: string;
  columns: Column[];
}

export interface Source {
  name: string;
  isShare: boolean;
}

export const listSources = () =>
  select<Source>(`
    SELECT alias AS name, type <> 'motherduck' AS "isShare"
    FROM md_information_schema.all_databases ORDER BY 2, lower(alias)`);

export const listRelations = (database: string) =>
  select<Relation>(
    `
    SELECT schema_name AS schema, table_name AS name,
           list({'name': column_name, 'type': data_type} ORDER BY column_index) AS columns
    FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal
    GROUP BY schema_name, table_name ORDER BY schema_name <> 'main', schema_name, table_name`,
    database,
  );

export async function listFunctions(): Promise<string[]> {
  const functions = await select<{ name: string }>(`
    SELECT DISTINCT function_name AS name FROM duckdb_functions()
    WHERE regexp_matches(name, '^[a-z]\\w*$') AND function_type <> 'pragma'
      AND NOT regexp_matches(name, '^(pg|brood|icu_collate)_')`);
  return functions.map(({ name }) => name);
}
