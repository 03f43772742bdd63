import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { count, sentence } from "../format";
import { useLoad } from "../hooks";
import { Button, Field, Select } from "../ui/controls";
import { Ask, Dialog, type Fields, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Table, Time } from "../ui/layout";

interface Progress {
  id: string;
  status: "new" | "starting" | "running" | "ready" | "error";
  status_error?: string;
}

interface Item extends Progress {
  resource_type: "connection" | "dataset" | "target";
  name: string;
  options: { type?: string };
  schedule?: string;
  last_updated_output_at?: string;
}

type Run = Progress & { started_at: string; rows: number; notes: string[] };

interface NewProps {
  connections: Item[];
  onClose: () => void;
}

const RENEWAL = { interval: 1000 };
const TYPES = { motherduck: "MotherDuck", postgres: "PostgreSQL", brood: "Brood", s3: "S3" };

const pathOf = (item: Item) => path`/v1/${item.resource_type}s/${item.id}`;

function Status({ status, status_error }: Progress) {
  return (
    <>
      <Badge tone={status === "error" ? "bad" : status === "ready" ? "good" : "info"}>
        {sentence(status)}
      </Badge>{" "}
      {status_error && <small>{sentence(status_error)}</small>}
    </>
  );
}

function Runs({ item, onClose }: { item: Item; onClose: () => void }) {
  const runs = useLoad(() => get<Run[]>(`${pathOf(item)}/logs`), item.id, RENEWAL);
  return (
    <Dialog title={`Runs of “${item.name}”`} wide onClose={onClose}>
      <Await on={runs}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={(run) => run.id}
            columns={{
              Started: (run) => <Time at={run.started_at} />,
              Status: (run) => <Status {...run} />,
              Rows: (run) => count(run.rows),
              Notes: (run) => run.notes.join("; "),
            }}
          />
        )}
      </Await>
    </Dialog>
  );
}

function NewConnection({ onClose }: NewProps) {
  const [type, setType] = useState("motherduck");
  const create = ({ name, port, ...options }: Fields) =>
    call("POST", "/v1/connections", { name, options: { ...options, port: port && Number(port) } });
  return (
    <Ask title="New connection" action="Connect" onSubmit={create} onClose={onClose}>
      <Field label="Name" name="name" required />
      <Select label="Type" name="type" options={TYPES} value={type} onChange={setType} />
      {type === "s3" ? (
        <div key="s3" class="stack">
          <Field label="Bucket" name="bucket" required />
          <Field label="Region" name="region" placeholder="us-east-1" required />
          <Field label="Endpoint" name="endpoint" hint="Leave it empty for Amazon." />
          <Field label="Access key id" name="access_key_id" required />
          <Field label="Secret access key" name="secret_access_key" type="password" required />
        </div>
      ) : (
        <div key="server" class="stack">
          <Field label="Database" name="database" required />
          <Field label="Token or password" name="token" type="password" required />
          <Field label="Host" name="host" hint="The server's operator must allow it." />
          <Field label="Port" name="port" type="number" />
          {type === "postgres" && <Field label="User" name="user" placeholder="postgres" />}
        </div>
      )}
    </Ask>
  );
}

function NewFlow({ kind, connections, onClose }: NewProps & { kind: "dataset" | "target" }) {
  const [id, setId] = useState(connections[0]?.id);
  const isS3 = connections.find((each) => each.id === id)?.options.type === "s3";
  function create({ remote, schema, database, table, sql, key, ...rest }: Fields) {
    const options = isS3 ? { path: remote } : { table_name: remote, schema };
    const local = sql
      ? { source: { database, sql } }
      : { destination: { database, table_name: table } };
    const upsert_columns = key?.split(",").map((name) => name.trim());
    const body = { name: table ?? remote, options, upsert_columns, ...local, ...rest };
    return call("POST", `/v1/${kind}s`, body);
  }
  return (
    <Ask title={`New ${kind}`} action="Create and run" onSubmit={create} onClose={onClose}>
      <Select
        label="Connection"
        name="connection_id"
        options={Object.fromEntries(connections.map((each) => [each.id, each.name]))}
        value={id}
        onChange={setId}
      />
      <Field label={isS3 ? "Path in the bucket" : "Remote table"} name="remote" required />
      {!isS3 && <Field label="Remote schema" name="schema" />}
      <Field label="Database here" name="database" placeholder="my_db" required />
      {kind === "target" ? (
        <Field label="Query" name="sql" hint="Its result replaces what is there." required />
      ) : (
        <Field label="Table here" name="table" hint="The first run replaces it." required />
      )}
      {kind === "dataset" && !isS3 && (
        <>
          <Field label="Cursor" name="incremental_column" hint="A column that only grows." />
          <Field label="Key columns" name="key" hint="With commas between them." />
        </>
      )}
      <Field label="Schedule" name="schedule" placeholder="15m" />
    </Ask>
  );
}

const SECTIONS = [
  { kind: "connection", about: "Other servers and buckets, with their credentials." },
  { kind: "dataset", about: "Remote tables and files that are copied here." },
  { kind: "target", about: "Results that are written to the other side." },
] as const;

export function Sync() {
  const all = useLoad(
    async () => (await Promise.all(SECTIONS.map(({ kind }) => get<Item[]>(`/v1/${kind}s`)))).flat(),
    "",
    RENEWAL,
  );
  const { dialog, show, close, confirm } = useDialog(all.reload);
  const connections = all.data?.filter((item) => item.resource_type === "connection") ?? [];
  const form = { connections, onClose: close };
  const remove = (item: Item) =>
    confirm(`Delete “${item.name}”?`, "Delete", "Tables and files stay as they are.", () =>
      call("DELETE", pathOf(item)),
    );
  const columns = {
    Name: (item: Item) => <strong>{item.name}</strong>,
    Status: (item: Item) => <Status {...item} />,
    Schedule: (item: Item) => item.schedule ?? "On request",
    Succeeded: (item: Item) => <Time at={item.last_updated_output_at} otherwise="Never" />,
    "": (item: Item) => (
      <>
        <Button
          icon="play"
          label={`Run ${item.name}`}
          onClick={() => call("POST", `${pathOf(item)}/force_update`).then(all.reload)}
        />
        <Button
          icon="clock"
          label={`Runs of ${item.name}`}
          onClick={() => show(<Runs item={item} onClose={close} />)}
        />
        <Button icon="trash" label={`Delete ${item.name}`} onClick={() => remove(item)} />
      </>
    ),
  };
  return (
    <Page
      title="Sync"
      about="Pull tables from MotherDuck, PostgreSQL, S3 or Brood, and push results back."
    >
      <Await on={all}>
        {(items) =>
          SECTIONS.map(({ kind, about }) => (
            <Card
              key={kind}
              title={`${sentence(kind)}s`}
              about={about}
              actions={
                <Button
                  icon="plus"
                  disabled={kind !== "connection" && connections.length === 0}
                  onClick={() =>
                    show(
                      kind === "connection" ? (
                        <NewConnection {...form} />
                      ) : (
                        <NewFlow kind={kind} {...form} />
                      ),
                    )
                  }
                >
                  New {kind}
                </Button>
              }
            >
              <Table
                rows={items.filter((item) => item.resource_type === kind)}
                keyOf={(item) => item.id}
                empty={<Empty icon="refresh" title={`No ${kind}s yet`} />}
                columns={columns}
              />
            </Card>
          ))
        }
      </Await>
      {dialog}
    </Page>
  );
}
