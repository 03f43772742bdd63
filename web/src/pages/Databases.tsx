import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { bytes, plural, when } from "../format";
import { useLoad } from "../hooks";
import { Button, Field, Select } from "../ui/controls";
import { Ask, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Table, Time } from "../ui/layout";
import { toast } from "../ui/Toasts";
import { NewShare } from "./Shares";

interface Database {
  name: string;
  created_ts: string;
  retention_days: number;
}

interface Snapshot {
  snapshot_id: string;
  snapshot_name: string | null;
  created_ts: string;
  active_bytes: number;
}

const newestFirst = (one: Snapshot, other: Snapshot) =>
  other.created_ts.localeCompare(one.created_ts);

function AskName(props: {
  title: string;
  action: string;
  onName: (name?: string) => Promise<unknown>;
  onClose: () => void;
}) {
  return (
    <Ask {...props} onSubmit={({ name }) => props.onName(name)}>
      <Field label="Name" name="name" required />
    </Ask>
  );
}

interface SnapshotsProps {
  database: string;
  all: string[];
  onChoose: (database: string) => void;
  onChange: () => void;
}

function Snapshots({ database, all, onChoose, onChange }: SnapshotsProps) {
  const url = path`/v1/databases/${database}`;
  const snapshots = useLoad(() => get<Snapshot[]>(`${url}/snapshots`), database);
  const { dialog, show, close, confirm } = useDialog(() => [snapshots.reload(), onChange()]);
  const take = () =>
    show(
      <AskName
        title={`Snapshot of ${database}`}
        action="Take snapshot"
        onName={(name) => call("POST", `${url}/snapshots`, { name })}
        onClose={close}
      />,
    );
  const clone = ({ snapshot_id }: Snapshot) =>
    show(
      <AskName
        title="Clone into a new database"
        action="Clone"
        onName={(name) => call("POST", "/v1/databases", { name, from: database, snapshot_id })}
        onClose={close}
      />,
    );
  const restore = ({ snapshot_id, created_ts }: Snapshot) =>
    confirm(
      `Restore ${database}?`,
      "Restore",
      `It goes back to ${when(created_ts)}, and so do its live shares. Its present state is kept as a snapshot, for the retention time.`,
      () =>
        call("POST", `${url}/restore`, { snapshot_id }).then(() => toast(`Restored ${database}`)),
    );
  const drop = (name: string) =>
    confirm(`Drop ${name}?`, "Drop", "This state will no longer be kept for good.", () =>
      call("DELETE", url + path`/snapshots/${name}`),
    );
  return (
    <Card
      title="Snapshots"
      about="Named ones stay until you drop them. Automatic ones last for the retention time."
      actions={
        <>
          <Select bare label="Database" options={all} value={database} onChange={onChoose} />
          <Button icon="plus" onClick={take}>
            New snapshot
          </Button>
        </>
      }
    >
      <Await on={snapshots}>
        {(found) => (
          <Table
            rows={[...found].sort(newestFirst)}
            keyOf={(snapshot) => snapshot.snapshot_id}
            empty={
              <Empty icon="clock" title="No snapshots yet">
                They appear as the database changes.
              </Empty>
            }
            columns={{
              Snapshot: ({ snapshot_name: name }) =>
                name ? <strong>{name}</strong> : <Badge>Automatic</Badge>,
              Taken: ({ created_ts }) => when(created_ts),
              Size: ({ active_bytes }) => bytes(active_bytes),
              "": (snapshot) => (
                <>
                  {snapshot.snapshot_name && (
                    <Button
                      icon="trash"
                      label={`Drop ${snapshot.snapshot_name}`}
                      onClick={() => drop(snapshot.snapshot_name ?? "")}
                    />
                  )}
                  <Button onClick={() => clone(snapshot)}>Clone</Button>
                  <Button onClick={() => restore(snapshot)}>Restore</Button>
                </>
              ),
            }}
          />
        )}
      </Await>
      {dialog}
    </Card>
  );
}

export function Databases() {
  const databases = useLoad(() => get<Database[]>("/v1/databases"));
  const [chosen, choose] = useState<string>();
  const names = databases.data?.map(({ name }) => name) ?? [];
  const current = names.find((name) => name === chosen) ?? names[0];
  const { dialog, show, close, confirm } = useDialog(databases.reload);
  const create = () =>
    show(
      <AskName
        title="New database"
        action="Create database"
        onName={(name) => call("POST", "/v1/databases", { name }).then(() => choose(name))}
        onClose={close}
      />,
    );
  const drop = ({ name, retention_days }: Database) =>
    confirm(
      `Drop ${name}?`,
      "Drop",
      `UNDROP DATABASE brings it back within ${plural(retention_days, "day")}.`,
      () => call("DELETE", path`/v1/databases/${name}`),
    );
  return (
    <Page
      title="Databases"
      about="What you own. Snapshots and clones copy nothing."
      actions={
        <Button kind="primary" icon="plus" onClick={create}>
          New database
        </Button>
      }
    >
      <Card title="Your databases">
        <Await on={databases}>
          {(all) => (
            <Table
              rows={all}
              keyOf={({ name }) => name}
              empty={<Empty icon="database" title="No databases" />}
              columns={{
                Name: ({ name }) => <strong>{name}</strong>,
                Retention: ({ retention_days }) => plural(retention_days, "day"),
                Created: ({ created_ts }) => <Time at={created_ts} />,
                "": (database) => (
                  <>
                    <Button
                      icon="share"
                      onClick={() => show(<NewShare database={database.name} onClose={close} />)}
                    >
                      Share
                    </Button>
                    <Button
                      icon="trash"
                      label={`Drop ${database.name}`}
                      onClick={() => drop(database)}
                    />
                  </>
                ),
              }}
            />
          )}
        </Await>
      </Card>
      {current && (
        <Snapshots database={current} all={names} onChoose={choose} onChange={databases.reload} />
      )}
      {dialog}
    </Page>
  );
}
