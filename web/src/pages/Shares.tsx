import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { sentence } from "../format";
import { useLoad } from "../hooks";
import { useSession } from "../session";
import { quoteText } from "../sql";
import { Button, copy, Copyable, Field, Select } from "../ui/controls";
import { Ask, Dialog, type Fields, Form, Notice, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Table, Time } from "../ui/layout";
import { toast } from "../ui/Toasts";

interface Share {
  name: string;
  url: string;
  owner: string;
  source_db_name: string;
  access: keyof typeof ACCESS;
  visibility: string;
  update: "AUTOMATIC" | "MANUAL";
  updated_ts: string;
  include_pattern?: string[] | null;
}

interface Grant {
  grantee_name: string;
  grantee_type: string;
  privilege: string;
  schema_name: string | null;
}

interface Attachment {
  alias: string;
  url: string;
}

const ACCESS = {
  ORGANIZATION: "Everyone in the organization",
  RESTRICTED: "Only those I grant",
  UNRESTRICTED: "Anyone with the URL",
};

const urlOf = (share: Share) => path`/v1/shares/${share.name}`;

function Terms({ share }: { share?: Share }) {
  return (
    <>
      <Select label="Who can read it" name="access" initial={share?.access} options={ACCESS} />
      <div class="pair">
        <Select
          label="Updates"
          name="update"
          initial={share?.update}
          options={{ AUTOMATIC: "With every commit", MANUAL: "When I update it" }}
        />
        <Select
          label="Visibility"
          name="visibility"
          initial={share?.visibility}
          options={{ DISCOVERABLE: "Listed for its readers", HIDDEN: "Only by its URL" }}
        />
      </div>
      <Field
        label="Only these tables"
        name="include_pattern"
        defaultValue={share?.include_pattern?.join(", ")}
        placeholder="main.orders, reports.*"
        hint="Leave it empty for the whole database."
      />
    </>
  );
}

const withVisibility = (fields: Fields) =>
  fields.access === "UNRESTRICTED" ? { ...fields, visibility: "HIDDEN" } : fields;

export function NewShare({ database, onClose }: { database?: string; onClose: () => void }) {
  const databases = useLoad(() => get<{ name: string }[]>("/v1/databases"));
  const [url, setUrl] = useState<string>();
  async function create(fields: Fields) {
    const name = fields.name ?? fields.database ?? "";
    await call("POST", "/v1/shares", { ...withVisibility(fields), name });
    setUrl((await get<Share>(path`/v1/shares/${name}`)).url);
  }
  if (url) {
    return (
      <Notice title="The share is ready" onClose={onClose}>
        <p>Readers attach it from their Shares page, or in SQL. Nothing is copied.</p>
        <Copyable label="share URL" text={url} />
        <Copyable label="statement" text={`ATTACH ${quoteText(url)};`} />
      </Notice>
    );
  }
  return (
    <Dialog title="New share" onClose={onClose}>
      <Await on={databases}>
        {(all) => (
          <Form action="Create share" onSubmit={create} onCancel={onClose}>
            <div class="pair">
              <Select
                label="Database"
                name="database"
                initial={database}
                options={all.map(({ name }) => name)}
              />
              <Field label="Name" name="name" placeholder="The database's" />
            </div>
            <Terms />
          </Form>
        )}
      </Await>
    </Dialog>
  );
}

function Grants({ share, onClose }: { share: Share; onClose: () => void }) {
  const grants = useLoad(() => get<Grant[]>(`${urlOf(share)}/grants`));
  const change = (verb: string, { kind = "user", name, privilege, schema }: Fields) =>
    call("POST", `${urlOf(share)}/${verb}`, {
      privilege,
      schema,
      grantees: [{ [kind]: name }],
    }).then(grants.reload);
  const revoke = ({ grantee_type: kind, grantee_name: name, privilege, schema_name }: Grant) =>
    change("revoke", { kind, name, privilege, schema: schema_name ?? undefined });
  const isNamed = (grant: Grant) => ["user", "role"].includes(grant.grantee_type);
  return (
    <Dialog title={`Access to ${share.name}`} wide onClose={onClose}>
      <div class="stack">
        <Form inline action="Grant" onSubmit={(fields) => change("grant", fields)}>
          <Select label="To" name="kind" options={{ user: "User", role: "Role" }} />
          <Field label="Name" name="name" required />
          <Select label="Privilege" name="privilege" options={{ read: "Read", write: "Write" }} />
        </Form>
        <Await on={grants}>
          {(all) => (
            <Table
              rows={all}
              keyOf={(grant) => JSON.stringify(grant)}
              empty={<Empty icon="people" title="Only you can read it" />}
              columns={{
                Who: (grant) =>
                  isNamed(grant) ? (
                    <>
                      <strong>{grant.grantee_name}</strong> <Badge>{grant.grantee_type}</Badge>
                    </>
                  ) : (
                    ACCESS[share.access]
                  ),
                Can: (grant) => `${sentence(grant.privilege)} ${grant.schema_name ?? ""}`,
                "": (grant) =>
                  isNamed(grant) && <Button onClick={() => revoke(grant)}>Revoke</Button>,
              }}
            />
          )}
        </Await>
      </div>
    </Dialog>
  );
}

function Freshness({ share }: { share: Share }) {
  return share.update === "AUTOMATIC" ? (
    <Badge tone="good">Live</Badge>
  ) : (
    <Time at={share.updated_ts} />
  );
}

function SharedWithMe() {
  const { me, openQuery } = useSession();
  const attachments = path`/v1/users/${me.username}/attachments`;
  const rows = useLoad(async () => {
    const [offered, attached] = await Promise.all([
      get<Share[]>("/v1/shared_with_me"),
      get<Attachment[]>(attachments),
    ]);
    const aliasOf = (url: string) => attached.find((attachment) => attachment.url === url)?.alias;
    const unlisted = attached.filter(({ url }) => !offered.some((share) => share.url === url));
    return [
      ...offered.map((share) => ({ url: share.url, alias: aliasOf(share.url), share })),
      ...unlisted.map((attachment) => ({ ...attachment, share: undefined })),
    ];
  });
  const { dialog, show, close } = useDialog(rows.reload);
  async function attach(fields: Fields) {
    const { alias } = await call<Attachment>("POST", attachments, fields);
    toast(`Attached as ${alias}`);
    rows.reload();
  }
  const askToAttach = (url?: string, reason?: string) =>
    show(
      <Ask title="Attach a share" action="Attach" onSubmit={attach} onClose={close}>
        {reason && <p>{sentence(reason)}.</p>}
        <Field label="Share URL" name="url" defaultValue={url} placeholder="md:_share/…" required />
        <Field
          label="Attach as"
          name="alias"
          hint="The name that your queries will use. Optional."
        />
      </Ask>,
    );
  // The usual alias is the name of the owner's database, which the reader may have too.
  const attachAtOnce = ({ url, owner, name }: Share) =>
    attach({ url })
      .catch(() => attach({ url, alias: `${owner}_${name}` }))
      .catch((error: Error) => askToAttach(url, error.message));
  const explore = (alias: string) =>
    openQuery(`FROM (SHOW ALL TABLES)\nWHERE database = ${quoteText(alias)};`);
  return (
    <Card
      title="Shared with me"
      actions={<Button onClick={() => askToAttach()}>Attach by URL</Button>}
    >
      <Await on={rows}>
        {(all) => (
          <Table
            rows={all}
            keyOf={({ url, alias }) => url + alias}
            empty={
              <Empty icon="share" title="Nothing has been shared with you">
                Shares that you may read appear here.
              </Empty>
            }
            columns={{
              Share: ({ share, alias }) => <strong>{share?.name ?? alias}</strong>,
              Owner: ({ share }) => share?.owner,
              Updated: ({ share }) => share && <Freshness share={share} />,
              "Attached as": ({ alias }) => alias && <code>{alias}</code>,
              "": ({ share, alias }) =>
                alias ? (
                  <>
                    <Button onClick={() => explore(alias)}>Explore</Button>
                    <Button
                      onClick={() =>
                        call("DELETE", attachments + path`/${alias}`).then(rows.reload)
                      }
                    >
                      Detach
                    </Button>
                  </>
                ) : (
                  <Button kind="primary" onClick={() => share && attachAtOnce(share)}>
                    Attach
                  </Button>
                ),
            }}
          />
        )}
      </Await>
      {dialog}
    </Card>
  );
}

export function Shares() {
  const shares = useLoad(() => get<Share[]>("/v1/shares"));
  const { dialog, show, close, confirm } = useDialog(shares.reload);
  async function update(share: Share) {
    await call("POST", `${urlOf(share)}/update`);
    toast(`${share.name} now shows the latest data`);
    shares.reload();
  }
  const alter = (share: Share, fields: Fields) =>
    call("PATCH", urlOf(share), { include_pattern: null, ...withVisibility(fields) });
  const edit = (share: Share) =>
    show(
      <Ask
        title={`Edit ${share.name}`}
        action="Save"
        onSubmit={(fields) => alter(share, fields)}
        onClose={close}
      >
        <Terms share={share} />
      </Ask>,
    );
  const drop = (share: Share) =>
    confirm(
      `Drop ${share.name}?`,
      "Drop",
      "Its readers lose access at once. The database stays.",
      () => call("DELETE", urlOf(share)),
    );
  return (
    <Page
      title="Shares"
      about="Let others query a database without copying it, on compute of their own."
      actions={
        <Button kind="primary" icon="plus" onClick={() => show(<NewShare onClose={close} />)}>
          New share
        </Button>
      }
    >
      <Card title="Shared by me">
        <Await on={shares}>
          {(all) => (
            <Table
              rows={all}
              keyOf={(share) => share.url}
              empty={
                <Empty icon="share" title="You have shared nothing yet">
                  A share takes no space, and you can revoke it at any time.
                </Empty>
              }
              columns={{
                Share: (share) => (
                  <>
                    <strong>{share.name}</strong>
                    <small>{share.include_pattern?.join(", ")}</small>
                  </>
                ),
                Database: (share) => share.source_db_name,
                Readers: (share) => ACCESS[share.access],
                Updated: (share) => <Freshness share={share} />,
                "": (share) => (
                  <>
                    {share.update === "MANUAL" && (
                      <Button icon="refresh" onClick={() => update(share)}>
                        Update
                      </Button>
                    )}
                    <Button onClick={() => show(<Grants share={share} onClose={close} />)}>
                      Access
                    </Button>
                    <Button onClick={() => edit(share)}>Edit</Button>
                    <Button
                      icon="copy"
                      label={`Copy the URL of ${share.name}`}
                      onClick={() => copy(share.url)}
                    />
                    <Button icon="trash" label={`Drop ${share.name}`} onClick={() => drop(share)} />
                  </>
                ),
              }}
            />
          )}
        </Await>
      </Card>
      <SharedWithMe />
      {dialog}
    </Page>
  );
}
