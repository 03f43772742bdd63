/** An error as the server words it. */
export interface Problem {
  message: string;
  sqlstate?: string;
  hint?: string;
  position?: number;
}

/** A refusal by the server, or a failure to hear its whole answer (SQLSTATE class 08). */
export class BroodError extends Error {
  override readonly name = "BroodError";
  readonly sqlstate: string | undefined;
  readonly hint: string | undefined;
  /** Where the fault is in the SQL, in characters from 1. */
  readonly position: number | undefined;
  /** The HTTP status, if the request was refused. */
  readonly status: number | undefined;

  constructor(problem: Problem, options: ErrorOptions & { status?: number } = {}) {
    super(problem.message, options);
    this.sqlstate = problem.sqlstate;
    this.hint = problem.hint;
    this.position = problem.position;
    this.status = options.status;
  }
}

export function isProblem(value: unknown): value is Problem {
  return typeof (value as Partial<Problem> | null | undefined)?.message === "string";
}

export function cutShort(cause?: unknown): BroodError {
  const message = "the server's answer ended before it was complete";
  return new BroodError({ message, sqlstate: "08006" }, { cause });
}
