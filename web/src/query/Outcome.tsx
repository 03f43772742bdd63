import { useState } from "preact/hooks";
import { duration, plural, valueText } from "../format";
import { useStored } from "../hooks";
import { download, FORMATS, type Statement } from "../sql";
import { Button, Segments, Select } from "../ui/controls";
import { Ask } from "../ui/Dialog";
import { Badge, Empty, Problem } from "../ui/layout";
import { Grid } from "./Grid";
import { Profiles } from "./Profiles";
import { QuickChart } from "./QuickChart";
import type { Run } from "./runs";

export const RUN_KEYS = navigator.userAgent.includes("Mac") ? "⌘ Enter" : "Ctrl Enter";

function Download({ statement, onClose }: { statement: Statement; onClose: () => void }) {
  const save = async (label?: string) => {
    const format = FORMATS.find((format) => format.label === label);
    if (format) await download(statement, format);
  };
  return (
    <Ask
      title="Download the result"
      action="Run and download"
      onSubmit={({ format }) => save(format)}
      onClose={onClose}
    >
      <Select label="Format" name="format" options={FORMATS.map(({ label }) => label)} />
      <p class="muted">
        The SQL runs again, including anything that it changes, and the file has every row. In a CSV
        for spreadsheets, text that looks like a formula starts with an apostrophe.
      </p>
    </Ask>
  );
}

function Rows({ run: { id, result, seconds, statement } }: { run: Run & { state: "done" } }) {
  const [view, setView] = useStored<"Table" | "Chart">("view", "Table");
  const [hasProfiles, setProfiles] = useStored("profiles", true);
  const [isDownloading, setDownloading] = useState(false);
  return (
    <>
      <div class="bar">
        <Segments label="View" options={["Table", "Chart"]} value={view} onChange={setView} />
        <span class="muted grow" role="status">
          {plural(result.rows.length, "row")} · {duration(seconds)}{" "}
          {result.isCut && <Badge tone="bad">There are more: download to get them all</Badge>}
        </span>
        <Button kind="quiet" icon="chart" onClick={() => setProfiles(!hasProfiles)}>
          {hasProfiles ? "Hide profiles" : "Profiles"}
        </Button>
        <Button kind="quiet" icon="download" onClick={() => setDownloading(true)}>
          Download
        </Button>
      </div>
      <div class="views" key={id}>
        {view === "Table" ? <Grid result={result} /> : <QuickChart result={result} />}
        {hasProfiles && result.rows.length > 1 && <Profiles result={result} />}
      </div>
      {isDownloading && <Download statement={statement} onClose={() => setDownloading(false)} />}
    </>
  );
}

export function Outcome({ run, onExample }: { run?: Run; onExample: () => void }) {
  switch (run?.state) {
    case undefined:
      return (
        <Empty icon="table" title="Results appear here">
          <span>
            <kbd>{RUN_KEYS}</kbd> runs the selection, or else everything.
          </span>
          <Button onClick={onExample}>Try an example</Button>
        </Empty>
      );
    case "running":
      return (
        <div class="running" role="progressbar" aria-label="Running">
          <Empty icon="clock" title="Running">
            {run.rows > 0 && `${plural(run.rows, "row")} so far`}
          </Empty>
        </div>
      );
    case "cancelled":
      return <Empty icon="stop" title="Cancelled" />;
    case "failed":
      return <Problem error={run.error} />;
    case "done":
      if (run.result.columns[1]?.name === "explain_value")
        return <pre class="plan">{run.result.rows.map((row) => valueText(row[1])).join("\n")}</pre>;
      if (run.result.columns.length > 0) return <Rows run={run} />;
      return (
        <Empty icon="check" title={run.result.command || "Done"}>
          {duration(run.seconds)}
        </Empty>
      );
  }
}
