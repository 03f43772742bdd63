export type { Connection, Parameter, PreparedQuery, QueryOptions, Safe } from "./connection.js";
export { BroodError } from "./error.js";
export { BroodConnection } from "./remote.js";
export type { ConnectionOptions, Export, ShortLivedToken, TokenTerms } from "./remote.js";
export type { Data, MaterializedResult, Row, StreamingResult } from "./result.js";
export type { Interval, Value } from "./values.js";
