import { call, get, path } from "../api";
import { bytes, count, duration, percent, plural, sentence } from "../format";
import { useLoad } from "../hooks";
import { Button, Field, Select } from "../ui/controls";
import { Ask, type Fields, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Figures, Page } from "../ui/layout";

interface Duckling {
  id: string;
  type: "read_write" | "read_scaling";
  status: "active" | "cooldown";
  instance_size: string;
  databases: string[] | null;
  sessions: number;
  hints: { hint: string; sessions: number }[];
  queries: number;
  cache_hits: number;
  lag_seconds: number;
  cpu_seconds: number;
  memory_bytes: number;
  node?: string;
}

interface ActiveAccount {
  username: string;
  ducklings: Duckling[];
}

interface Instance {
  instance_size: string;
  flock_size?: number;
  cooldown_seconds?: number;
}

type Instances = Record<Duckling["type"], Instance>;

const SIZES = ["pulse", "standard", "jumbo", "mega", "giga"];
const MOST_HINTS = 3;

function Tile({ duckling }: { duckling: Duckling }) {
  const { id, type, status, sessions, hints, queries, cache_hits, databases } = duckling;
  const facts = {
    Queries: count(queries),
    "Cache hits": percent(cache_hits, queries),
    ...(type === "read_scaling" && { Lag: duration(duckling.lag_seconds) }),
    CPU: duration(duckling.cpu_seconds),
    Memory: bytes(duckling.memory_bytes),
    ...(duckling.node && { Node: duckling.node }),
  };
  return (
    <li class={`duckling ${status}`} aria-label={id}>
      <div class="spread">
        <strong>{id}</strong>
        <small>{status === "active" ? plural(sessions, "session") : "Cooling down"}</small>
      </div>
      <small>
        {type === "read_scaling" ? "Replica" : "Writer"} · {sentence(duckling.instance_size)}
        {databases && ` · ${databases.join(", ")}`}
      </small>
      <dl>
        {Object.entries(facts).map(([name, value]) => (
          <div key={name} class="spread">
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="hints" title={hints.map(({ hint }) => hint).join(", ")}>
        {hints.slice(0, MOST_HINTS).map(({ hint }) => (
          <Badge key={hint} tone="info">
            {hint}
          </Badge>
        ))}
        {hints.length > MOST_HINTS && <Badge>+{hints.length - MOST_HINTS}</Badge>}
      </div>
    </li>
  );
}

/** A pulse duckling cannot keep a cooldown. */
const resized = ({ cooldown_seconds }: Instance, instance_size?: string) => ({
  instance_size,
  ...(instance_size !== "pulse" && { cooldown_seconds }),
});

function Sizes(props: { url: string; username: string; now: Instances; onClose: () => void }) {
  const { read_write, read_scaling } = props.now;
  const save = ({ writer, replica, most }: Fields) =>
    call("PUT", props.url, {
      config: {
        read_write: resized(read_write, writer),
        read_scaling: { ...resized(read_scaling, replica), flock_size: Number(most) },
      },
    });
  return (
    <Ask
      title={`Compute of ${props.username}`}
      action="Save"
      onSubmit={save}
      onClose={props.onClose}
    >
      <div class="pair">
        <Select label="Writer" name="writer" options={SIZES} initial={read_write.instance_size} />
        <Select
          label="Replicas"
          name="replica"
          options={SIZES}
          initial={read_scaling.instance_size}
        />
      </div>
      <Field
        label="Most replicas"
        name="most"
        type="number"
        min={0}
        max={64}
        defaultValue={String(read_scaling.flock_size)}
        required
      />
    </Ask>
  );
}

function Totals({ ducklings }: { ducklings: Duckling[] }) {
  const total = (field: "sessions" | "queries" | "cache_hits" | "memory_bytes") =>
    ducklings.reduce((sum, duckling) => sum + duckling[field], 0);
  return (
    <Figures
      of={{
        Ducklings: count(ducklings.length),
        Sessions: count(total("sessions")),
        "Cache hits": percent(total("cache_hits"), total("queries")),
        Memory: bytes(total("memory_bytes")),
      }}
    />
  );
}

export function Flock() {
  const active = useLoad(() => get<{ accounts: ActiveAccount[] }>("/v1/active_accounts"), "", {
    interval: 1000,
  });
  const { dialog, show, close } = useDialog();
  async function resize(username: string) {
    const url = path`/v1/users/${username}/instances`;
    show(<Sizes url={url} username={username} now={await get<Instances>(url)} onClose={close} />);
  }
  const byId = (one: Duckling, other: Duckling) =>
    other.type.localeCompare(one.type) || one.id.localeCompare(other.id, "en", { numeric: true });
  return (
    <Page
      title="Flock"
      about="A duckling is one account's own DuckDB process. They hatch on demand, and stop when idle."
      actions={active.data && <Badge tone="good">Live</Badge>}
    >
      <Await on={active}>
        {({ accounts }) => (
          <>
            <Totals ducklings={accounts.flatMap(({ ducklings }) => ducklings)} />
            {accounts.map(({ username, ducklings }) => (
              <Card
                key={username}
                title={username}
                actions={<Button onClick={() => resize(username)}>Resize</Button>}
              >
                <ul class="flock">
                  {[...ducklings].sort(byId).map((duckling, i) => (
                    <Tile key={i} duckling={duckling} />
                  ))}
                </ul>
              </Card>
            ))}
            {accounts.length === 0 && (
              <Empty icon="flock" title="All quiet">
                The next query hatches a duckling.
              </Empty>
            )}
          </>
        )}
      </Await>
      {dialog}
    </Page>
  );
}
