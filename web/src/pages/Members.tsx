import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { sentence } from "../format";
import { type Loaded, useLoad } from "../hooks";
import { PRESET_ROLES, presetOf, type User, useSession } from "../session";
import { Button, Copyable, Field, Select } from "../ui/controls";
import { Ask, Dialog, type Fields, Form, Notice, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Table, Time } from "../ui/layout";
import { toast } from "../ui/Toasts";

interface Invite {
  id: string;
  email: string | null;
  role: string;
  expire_at: string;
}

interface Role {
  role_name: string;
  role_type: "preset" | "custom";
}

const ROLE_OPTIONS = Object.fromEntries(PRESET_ROLES.map((role) => [role, sentence(role)]));

export async function listUsers(): Promise<User[]> {
  const all: User[] = [];
  for (let url: string | null = "/v1/users"; url;) {
    const page: { users: User[]; next_page_token: string | null } = await get(url);
    all.push(...page.users);
    url = page.next_page_token && path`/v1/users?page_token=${page.next_page_token}`;
  }
  return all;
}

function NewInvite({ onClose }: { onClose: () => void }) {
  const [code, setCode] = useState<string>();
  const create = async (fields: Fields) =>
    setCode((await call<{ invite: string }>("POST", "/v1/invites", fields)).invite);
  if (code) {
    return (
      <Notice title="Invite a person" onClose={onClose}>
        <p>Send them this link. It works once, within 7 days, and is not shown again.</p>
        <Copyable label="invitation link" text={`${location.origin}/#invite=${code}`} />
      </Notice>
    );
  }
  return (
    <Dialog title="Invite a person" onClose={onClose}>
      <Form action="Create link" onSubmit={create} onCancel={onClose}>
        <Field label="Email" name="email" type="email" hint="Optional. Brood sends no mail." />
        <Select label="Role" name="role" options={ROLE_OPTIONS} initial="builder" />
      </Form>
    </Dialog>
  );
}

function Accounts({ users, areServices }: { users: Loaded<User[]>; areServices: boolean }) {
  const { me, refresh } = useSession();
  const { dialog, confirm } = useDialog(users.reload);
  const urlOf = (user: User) => path`/v1/users/${user.username}`;
  const setRole = (user: User, role: string) =>
    call("PATCH", urlOf(user), { role })
      .then(refresh, (error: Error) => toast(sentence(error.message), "alert"))
      .then(users.reload);
  const toggle = (user: User) =>
    call("POST", `${urlOf(user)}/${user.is_deprovisioned ? "resume" : "suspend"}`).then(
      users.reload,
    );
  const remove = (user: User) =>
    confirm(
      `Delete ${user.username}?`,
      "Delete",
      "The account's tokens and shares end at once. An admin can recover its databases for their retention time.",
      () => call("DELETE", urlOf(user)),
    );
  return (
    <Await on={users}>
      {(all) => (
        <>
          <Table
            rows={all.filter((user) => user.is_service_account === areServices)}
            keyOf={(user) => user.id}
            empty={
              <Empty icon="people" title={areServices ? "No service accounts" : "No people"} />
            }
            columns={{
              Name: (user) => (
                <>
                  <strong>{user.username}</strong> {user.id === me.id && <Badge>You</Badge>}
                  {user.is_deprovisioned && <Badge tone="bad">Suspended</Badge>}
                  <small>{user.email ?? user.description}</small>
                </>
              ),
              Role: (user) => (
                <Select
                  bare
                  label={`Role of ${user.username}`}
                  options={ROLE_OPTIONS}
                  value={presetOf(user)}
                  onChange={(role) => void setRole(user, role)}
                />
              ),
              Added: (user) => <Time at={user.created_ts} />,
              "": (user) =>
                user.id !== me.id && (
                  <>
                    <Button onClick={() => toggle(user)}>
                      {user.is_deprovisioned ? "Resume" : "Suspend"}
                    </Button>
                    <Button
                      icon="trash"
                      label={`Delete ${user.username}`}
                      onClick={() => remove(user)}
                    />
                  </>
                ),
            }}
          />
          {dialog}
        </>
      )}
    </Await>
  );
}

function Roles({ users }: { users: Loaded<User[]> }) {
  const roles = useLoad(() => get<Role[]>("/v1/roles"));
  const { dialog, show, close, confirm } = useDialog(() => [roles.reload(), users.reload()]);
  const holders = (role: string, hasIt: boolean) =>
    (users.data ?? [])
      .filter((user) => user.roles.includes(role) === hasIt)
      .map((user) => user.username);
  const change = (method: string, role: string, username = "") =>
    call(method, path`/v1/roles/${role}/members/${username}`);
  const create = () =>
    show(
      <Ask
        title="New role"
        action="Create role"
        onSubmit={(fields) => call("POST", "/v1/roles", fields)}
        onClose={close}
      >
        <Field label="Name" name="name" placeholder="finance" required />
      </Ask>,
    );
  const add = (role: string) =>
    show(
      <Ask
        title={`Add to ${role}`}
        action="Add"
        onSubmit={({ username }) => change("PUT", role, username)}
        onClose={close}
      >
        <Select label="Account" name="username" options={holders(role, false)} />
      </Ask>,
    );
  const drop = (role: string) =>
    confirm(`Drop ${role}?`, "Drop", "Its members lose what was granted to it.", () =>
      call("DELETE", path`/v1/roles/${role}`),
    );
  return (
    <Card
      title="Custom roles"
      about="Groups of accounts that a share can be granted to."
      actions={
        <Button icon="plus" onClick={create}>
          New role
        </Button>
      }
    >
      <Await on={roles}>
        {(all) => (
          <Table
            rows={all.filter((role) => role.role_type === "custom").map((role) => role.role_name)}
            keyOf={String}
            empty={<Empty icon="people" title="No custom roles" />}
            columns={{
              Role: (role) => <strong>{role}</strong>,
              Members: (role) =>
                holders(role, true).map((username) => (
                  <Badge key={username}>
                    {username}
                    <Button
                      icon="close"
                      label={`Remove ${username} from ${role}`}
                      onClick={() => change("DELETE", role, username).then(users.reload)}
                    />
                  </Badge>
                )),
              "": (role) => (
                <>
                  <Button disabled={!holders(role, false).length} onClick={() => add(role)}>
                    Add member
                  </Button>
                  <Button icon="trash" label={`Drop ${role}`} onClick={() => drop(role)} />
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

export function Members() {
  const users = useLoad(listUsers);
  const invites = useLoad(() => get<{ invites: Invite[] }>("/v1/invites"));
  const { dialog, show, close } = useDialog(() => [users.reload(), invites.reload()]);
  const addService = () =>
    show(
      <Ask
        title="New service account"
        action="Create account"
        onSubmit={(fields) => call("POST", "/v1/users", fields)}
        onClose={close}
      >
        <Field label="Username" name="username" placeholder="dashboards" required />
        <Field label="Description" name="description" />
      </Ask>,
    );
  return (
    <Page
      title="Members"
      about="Explorers query and attach. Builders also create databases and shares. Admins also manage accounts."
      actions={
        <Button kind="primary" icon="plus" onClick={() => show(<NewInvite onClose={close} />)}>
          Invite
        </Button>
      }
    >
      <Card title="People">
        <Accounts users={users} areServices={false} />
      </Card>
      {invites.data?.invites.length ? (
        <Card title="Open invitations">
          <Table
            rows={invites.data.invites}
            keyOf={(invite) => invite.id}
            columns={{
              For: (invite) => invite.email ?? "Whoever has the link",
              Role: (invite) => sentence(invite.role),
              Expires: (invite) => <Time at={invite.expire_at} />,
              "": (invite) => (
                <Button
                  onClick={() =>
                    call("DELETE", path`/v1/invites/${invite.id}`).then(invites.reload)
                  }
                >
                  Withdraw
                </Button>
              ),
            }}
          />
        </Card>
      ) : null}
      <Card
        title="Service accounts"
        about="For pipelines and apps. Each has its own databases and compute."
        actions={
          <Button icon="plus" onClick={addService}>
            New service account
          </Button>
        }
      >
        <Accounts users={users} areServices />
      </Card>
      <Roles users={users} />
      {dialog}
    </Page>
  );
}
