import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { useLoad } from "../hooks";
import { useSession } from "../session";
import { Button, Copyable, Field, Segments, Select } from "../ui/controls";
import { Dialog, type Fields, Form, Notice, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Table, Time } from "../ui/layout";
import { listUsers } from "./Members";

interface Token {
  id: string;
  name: string;
  token_type: "read_write" | "read_scaling";
  created_ts: string;
  expire_at?: string;
  last_used_ts?: string;
  databases?: string[];
}

type Minted = Token & { token: string };

const DAY = 86_400;
const CLIENTS = ["psql", "URL", "Python", "JDBC", "curl"] as const;

function connectionLines(pg: string, username: string, { token, databases }: Minted) {
  const user = encodeURIComponent(username);
  const name = databases?.[0];
  const database = name ? encodeURIComponent(name).replaceAll("'", "%27") : "md:";
  const place = `${location.hostname}:${pg.split(":").at(-1)}/${database}`;
  const tls = `sslmode=${/^(127\.|\[::1\]|localhost:)/.test(pg) ? "prefer" : "require"}`;
  const url = `postgresql://${user}:${token}@${place}?${tls}`;
  return {
    psql: `psql '${url}'`,
    URL: url,
    Python: `import psycopg\n\nconnection = psycopg.connect("${url}")`,
    JDBC: `jdbc:postgresql://${place}?user=${user}&password=${token}&${tls}`,
    curl: `curl ${location.origin}/v1/sql \\\n  -H 'Authorization: Bearer ${token}' \\\n  --json '{"sql": "SELECT 42"}'`,
  };
}

function Reveal(props: { pg: string; username: string; minted: Minted; onClose: () => void }) {
  const lines = connectionLines(props.pg, props.username, props.minted);
  const [client, setClient] = useState<(typeof CLIENTS)[number]>("psql");
  return (
    <Notice title="Your new token" onClose={props.onClose}>
      <p>Copy it now. Brood keeps only its hash, and cannot show it again.</p>
      <Copyable label="token" text={props.minted.token} />
      <h3>Connect with it</h3>
      <Segments label="Client" options={CLIENTS} value={client} onChange={setClient} />
      <Copyable label="connection line" text={lines[client]} />
    </Notice>
  );
}

function NewToken({ username, onClose }: { username: string; onClose: () => void }) {
  const [made, setMade] = useState<{ pg: string; minted: Minted }>();
  async function create({ name, token_type, days, database }: Fields) {
    const terms = {
      name,
      token_type,
      ttl: days && Number(days) * DAY,
      databases: database && [database],
    };
    const { pg } = await get<{ pg: string }>("/v1/endpoints");
    setMade({ pg, minted: await call<Minted>("POST", path`/v1/users/${username}/tokens`, terms) });
  }
  if (made) return <Reveal {...made} username={username} onClose={onClose} />;
  return (
    <Dialog title={`New token for ${username}`} onClose={onClose}>
      <Form action="Create token" onSubmit={create} onCancel={onClose}>
        <Field label="Name" name="name" placeholder="dashboards" required />
        <Select
          label="Type"
          name="token_type"
          options={{
            read_write: "Read-write: loads and changes data",
            read_scaling: "Read-scaling: only reads, on a flock of replicas",
          }}
        />
        <Select
          label="Expires"
          name="days"
          initial="90"
          options={{
            "1": "In a day",
            "30": "In 30 days",
            "90": "In 90 days",
            "365": "In a year",
            "": "Never",
          }}
        />
        <Field label="Only this database" name="database" hint="Leave it empty for all of them." />
      </Form>
    </Dialog>
  );
}

export function Tokens() {
  const { me, isAdmin } = useSession();
  const [username, setUsername] = useState(me.username);
  const users = useLoad(async () => (isAdmin ? listUsers() : []));
  const others = (users.data ?? []).filter((user) => user.is_service_account && user.id !== me.id);
  const tokens = useLoad(
    () => get<{ tokens: Token[] }>(path`/v1/users/${username}/tokens`),
    username,
  );
  const { dialog, show, close, confirm } = useDialog(tokens.reload);
  const revoke = (token: Token) =>
    confirm(`Revoke “${token.name}”?`, "Revoke", "Whatever uses it is disconnected at once.", () =>
      call("DELETE", path`/v1/users/${username}/tokens/${token.id}`),
    );
  return (
    <Page
      title="Tokens"
      about="A token is the password for psql, BI tools, drivers and the HTTP API."
      actions={
        <Button
          kind="primary"
          icon="plus"
          onClick={() => show(<NewToken username={username} onClose={close} />)}
        >
          New token
        </Button>
      }
    >
      <Card
        title={username === me.username ? "Your tokens" : `Tokens of ${username}`}
        actions={
          others.length > 0 && (
            <Select
              bare
              label="Account"
              options={[me, ...others].map((user) => user.username)}
              value={username}
              onChange={setUsername}
            />
          )
        }
      >
        <Await on={tokens}>
          {({ tokens }) => (
            <Table
              rows={tokens}
              keyOf={(token) => token.id}
              empty={
                <Empty icon="key" title="No tokens yet">
                  Create one to connect a tool.
                </Empty>
              }
              columns={{
                Name: (token) => <strong>{token.name}</strong>,
                Type: (token) =>
                  token.token_type === "read_scaling" ? (
                    <Badge tone="info">Read-scaling</Badge>
                  ) : (
                    <Badge>Read-write</Badge>
                  ),
                Databases: (token) => token.databases?.join(", ") ?? "All",
                Created: (token) => <Time at={token.created_ts} />,
                "Last used": (token) => <Time at={token.last_used_ts} otherwise="Never" />,
                Expires: (token) => <Time at={token.expire_at} otherwise="Never" />,
                "": (token) => (
                  <Button
                    icon="trash"
                    label={`Revoke ${token.name}`}
                    onClick={() => revoke(token)}
                  />
                ),
              }}
            />
          )}
        </Await>
      </Card>
      {dialog}
    </Page>
  );
}
