import { useEffect, useRef, useState } from "preact/hooks";
import { call, upload } from "../api";
import { bytes, plural } from "../format";
import { quoteName } from "../sql";
import { Field, Select } from "../ui/controls";
import { Ask, type Fields } from "../ui/Dialog";
import { toast } from "../ui/Toasts";

interface Props {
  file: File;
  databases: string[];
  current?: string;
  onLoaded: (table: string, notes: string[]) => void;
  onClose: () => void;
}

const tableNameFor = ({ name }: File) =>
  name
    .replace(/(\.\w+)(\.gz|\.zst)?$/, "")
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .toLowerCase();

export function LoadFile({ file, databases, current, onLoaded, onClose }: Props) {
  const [progress, setProgress] = useState<number>();
  const [controller] = useState(() => new AbortController());
  useEffect(() => () => controller.abort(), [controller]);
  const uploaded = useRef<string>(); // so that a second try with other options sends nothing again
  async function load(fields: Fields) {
    const path = (uploaded.current ??= await upload(file, setProgress, controller.signal));
    const { row_count, notes } = await call<{ row_count: number; notes: string[] }>(
      "POST",
      "/v1/uploads/load",
      { ...fields, path },
    );
    toast(`Loaded ${plural(row_count, "row")}`);
    onLoaded(quoteName(fields.database ?? "", "main", fields.table ?? ""), notes);
  }
  return (
    <Ask
      title="Make a table from a file"
      action="Load"
      onSubmit={(fields) => load(fields).finally(() => setProgress(undefined))}
      onClose={onClose}
    >
      <p>
        <strong>{file.name}</strong> <span class="muted">{bytes(file.size)}</span>
      </p>
      <div class="pair">
        <Select
          label="Database"
          name="database"
          options={databases}
          initial={databases.find((name) => name === current)}
        />
        <Field label="Table" name="table" defaultValue={tableNameFor(file)} required />
      </div>
      <Select
        label="If the table exists"
        name="mode"
        options={{ create: "Stop", append: "Add the rows to it", replace: "Replace it" }}
      />
      <details>
        <summary>How to read it</summary>
        <div class="pair">
          <Select
            label="Dates"
            name="dates"
            options={{ "": "Detect", dmy: "Day first", mdy: "Month first" }}
          />
          <Select
            label="Decimal mark"
            name="decimal"
            options={{ "": "Detect", point: "Point", comma: "Comma" }}
          />
        </div>
        <div class="pair">
          <Field label="Encoding" name="encoding" placeholder="utf-8" />
          <Field label="Delimiter" name="delimiter" placeholder="Detect" />
          <Field label="Header line" name="header" placeholder="Detect" />
        </div>
        <div class="pair">
          <Field label="Text for NULL" name="null" />
          <Select
            label="Rows of totals"
            name="totals"
            options={{ "": "Ask", keep: "Keep", drop: "Drop" }}
          />
          <Select label="Types" name="types" options={{ "": "Detect", text: "All text" }} />
        </div>
      </details>
      {progress !== undefined && <progress aria-label="Upload" value={progress} />}
    </Ask>
  );
}
