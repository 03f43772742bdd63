import { useEffect, useRef, useState } from "preact/hooks";
import { type Result, run, type Statement } from "../sql";

export type Run =
  | { state: "running"; rows: number }
  | { state: "cancelled" }
  | { state: "failed"; error: Error }
  | { state: "done"; id: number; statement: Statement; result: Result; seconds: number };

const CHANGES_CATALOG = /\b(alter|attach|copy|create|detach|drop|refresh|undrop)\b/i;

/** The last run of each tab. */
export function useRuns(onCatalogChange: () => void) {
  const [runs, setRuns] = useState<Record<number, Run | undefined>>({});
  const controllers = useRef(new Map<number, AbortController>()).current;
  useEffect(() => () => controllers.forEach((controller) => controller.abort()), [controllers]);
  const set = (tab: number, next?: Run) => setRuns((all) => ({ ...all, [tab]: next }));

  async function start(tab: number, statement: Statement) {
    if (controllers.has(tab) || !statement.sql.trim()) return;
    const controller = new AbortController();
    controllers.set(tab, controller);
    const started = performance.now();
    const report = (next: Run) => controller.signal.aborted || set(tab, next);
    report({ state: "running", rows: 0 });
    try {
      const result = await run(statement, controller.signal, (rows) =>
        report({ state: "running", rows }),
      );
      const seconds = (performance.now() - started) / 1000;
      report({ state: "done", id: started, statement, result, seconds });
    } catch (error) {
      report({ state: "failed", error: error as Error });
    }
    controllers.delete(tab);
    if (CHANGES_CATALOG.test(statement.sql)) onCatalogChange();
  }

  function stop(tab: number, next?: Run) {
    controllers.get(tab)?.abort();
    set(tab, next);
  }

  return {
    of: (tab: number) => runs[tab],
    start: (tab: number, statement: Statement) => void start(tab, statement),
    cancel: (tab: number) => stop(tab, { state: "cancelled" }),
    forget: (tab: number) => stop(tab),
  };
}
