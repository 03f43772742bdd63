import type { EditorView } from "@codemirror/view";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLoad, useStored, useWindowEvent } from "../hooks";
import { Button, Select } from "../ui/controls";
import { listFunctions, listRelations, listSources } from "./catalog";
import { chosenSql, Editor } from "./Editor";
import { LoadFile } from "./LoadFile";
import { Outcome, RUN_KEYS } from "./Outcome";
import { useRuns } from "./runs";
import { type Tabs, titleOf } from "./tabs";
import { Tree } from "./Tree";

const EXAMPLE = `-- A year at the pond
SELECT DATE '2026-01-01' + (i % 365)::INTEGER AS day,
       ['mallard', 'teal', 'eider', 'wigeon'][1 + i % 4] AS species,
       round(20 + 12 * sin(i % 365 / 58) + 8 * random())::INTEGER AS seen
FROM range(100000) AS t(i);`;

function TabStrip({ tabs, onClose }: { tabs: Tabs; onClose: (id: number) => void }) {
  return (
    <div class="tabs" role="group" aria-label="Queries">
      {tabs.all.map((tab) => (
        <div key={tab.id} class="tab" aria-current={tab === tabs.current}>
          <button onClick={() => tabs.choose(tab.id)}>{titleOf(tab)}</button>
          {tabs.all.length > 1 && (
            <Button icon="close" label="Close this query" onClick={() => onClose(tab.id)} />
          )}
        </div>
      ))}
      <Button icon="plus" label="Add a query" onClick={() => tabs.open("")} />
    </div>
  );
}

function Splitter({ height, onChange }: { height: number; onChange: (height: number) => void }) {
  const move = (by: number) => onChange(Math.max(60, Math.min(height + by, innerHeight - 200)));
  return (
    <div
      class="splitter"
      role="separator"
      tabIndex={0}
      aria-label="Height of the editor"
      aria-valuenow={height}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && move(event.offsetY)
      }
      onKeyDown={({ key }) => move({ ArrowUp: -24, ArrowDown: 24 }[key] ?? 0)}
    />
  );
}

/** Takes a file that is dropped anywhere on the window. Returns whether one is being dragged. */
function useDrop(onFile: (file?: File) => void): boolean {
  const [isOver, setOver] = useState(false);
  function claim(event: DragEvent): boolean {
    const hasFiles = event.dataTransfer?.types.includes("Files") ?? false;
    if (hasFiles) event.preventDefault();
    return hasFiles;
  }
  useWindowEvent("dragover", (event: DragEvent) => setOver(claim(event)));
  useWindowEvent("dragleave", (event: DragEvent) => event.relatedTarget ?? setOver(false));
  useWindowEvent("drop", (event: DragEvent) => {
    setOver(false);
    if (claim(event)) onFile(event.dataTransfer?.files[0]);
  });
  return isOver;
}

export function Workbench({ tabs, isShown }: { tabs: Tabs; isShown: boolean }) {
  const tab = tabs.current;
  const [version, setVersion] = useState(0);
  const refresh = () => setVersion((last) => last + 1);
  const wasShown = useRef(isShown);
  useEffect(() => {
    if (isShown && !wasShown.current) refresh();
    wasShown.current = isShown;
  }, [isShown]);

  const sources = useLoad(listSources, "", { version });
  const names = sources.data?.map(({ name }) => name) ?? [];
  const database = [tab.database, "my_db", ...names].find((name) => name && names.includes(name));
  const relations = useLoad(async () => (database ? listRelations(database) : []), database, {
    version,
  });
  const functions = useLoad(listFunctions);

  const runs = useRuns(refresh);
  const viewRef = useRef<EditorView>();
  const [height, setHeight] = useStored("editor", 220);
  const [file, setFile] = useState<File>();
  const isDragging = useDrop(setFile);

  function runChosen() {
    if (viewRef.current)
      runs.start(tab.id, { sql: chosenSql(viewRef.current), database: database ?? tab.database });
  }

  const runInNewTab = (sql: string) => runs.start(tabs.open(sql).id, { sql, database });

  function preview(table: string, notes: string[] = []) {
    const comments = notes.map((note) => `\n-- ${note.replace(/\s+/g, " ")}`).join("");
    runInNewTab(`FROM ${table}\nLIMIT 1000;${comments}`);
  }

  function showLoaded(table: string, notes: string[]) {
    refresh();
    preview(table, notes);
    location.hash = "/query";
  }

  function pickFile() {
    const input = document.createElement("input");
    input.type = "file";
    input.onchange = () => setFile(input.files?.[0]);
    input.click();
  }

  function closeTab(id: number) {
    runs.forget(id);
    tabs.close(id);
  }

  return (
    <>
      <div class="workbench" hidden={!isShown}>
        <Tree
          sources={sources}
          current={database}
          relations={relations}
          version={version}
          onRefresh={refresh}
          onPreview={preview}
          onPickFile={pickFile}
        />
        <div class="desk" style={{ "--editor-height": `${height}px` }}>
          <div class="bar">
            <TabStrip tabs={tabs} onClose={closeTab} />
            <Select
              bare
              label="Current database"
              options={names}
              value={database}
              onChange={(name) => tabs.edit(tab.id, { database: name })}
            />
            {runs.of(tab.id)?.state === "running" ? (
              <Button icon="stop" onClick={() => runs.cancel(tab.id)}>
                Cancel
              </Button>
            ) : (
              <Button kind="primary" icon="play" onClick={runChosen}>
                Run <kbd aria-hidden>{RUN_KEYS}</kbd>
              </Button>
            )}
          </div>
          <Editor
            key={tab.id}
            initial={tab.sql}
            relations={relations.data}
            functions={functions.data}
            viewRef={viewRef}
            onChange={(sql) => tabs.edit(tab.id, { sql })}
            onRun={runChosen}
          />
          <Splitter height={height} onChange={setHeight} />
          <section class="outcome" aria-label="Outcome">
            <Outcome run={runs.of(tab.id)} onExample={() => runInNewTab(EXAMPLE)} />
          </section>
        </div>
      </div>
      {isDragging && <div class="drop-veil">Drop the file to make a table</div>}
      {file && (
        <LoadFile
          file={file}
          databases={sources.data?.filter(({ isShare }) => !isShare).map(({ name }) => name) ?? []}
          current={database}
          onLoaded={showLoaded}
          onClose={() => setFile(undefined)}
        />
      )}
    </>
  );
}
