import { useEffect, useState } from "preact/hooks";
import { call, request } from "../api";
import { useLatest } from "../hooks";
import type { Server } from "../session";
import { Button, Field, Segments } from "../ui/controls";
import { type Fields, Form } from "../ui/Dialog";
import { Brand } from "../ui/Icon";
import { Problem } from "../ui/layout";

interface Props {
  server: Server;
  /** Has `invite` or `link`, if the visitor came by one. */
  entry?: URLSearchParams;
  onDone: () => void;
}

export function NewPassword({ label }: { label: string }) {
  return (
    <Field
      label={label}
      hint="At least 8 characters."
      name="password"
      type="password"
      autocomplete="new-password"
      minLength={8}
      required
    />
  );
}

function SignUp({ invite, onDone }: { invite?: string; onDone: () => void }) {
  const submit = (fields: Fields) =>
    call("POST", "/v1/session/signup", { ...fields, invite }).then(onDone);
  return (
    <Form action={invite ? "Join" : "Create organization"} onSubmit={submit}>
      <h1>{invite ? "You have been invited" : "Start an organization"}</h1>
      <p class="muted">Choose how you will sign in.</p>
      {!invite && <Field label="Organization" name="organization" required />}
      <Field
        label="Username"
        hint="Letters, digits and underscores."
        name="username"
        autocomplete="username"
        required
      />
      <NewPassword label="Password" />
    </Form>
  );
}

function Credentials({ onDone }: { onDone: () => void }) {
  const [method, setMethod] = useState<"Password" | "Token">("Password");
  function submit({ organization, username, password, token }: Fields) {
    const headers = { Authorization: `Bearer ${token?.trim()}` };
    const reply = token
      ? request("POST", "/v1/session/token", {}, { headers })
      : call("POST", "/v1/session/password", { organization, username, password });
    return reply.then(onDone);
  }
  return (
    <Form action="Sign in" onSubmit={submit}>
      <h1>Sign in</h1>
      <Segments
        label="Sign in with"
        options={["Password", "Token"]}
        value={method}
        onChange={setMethod}
      />
      {method === "Token" ? (
        <Field
          key="token"
          label="Access token"
          hint="The first admin's is in admin.token, in the server's data folder."
          name="token"
          type="password"
          pattern="[ -~]+"
          required
        />
      ) : (
        <>
          <Field label="Organization" name="organization" placeholder="default" />
          <Field label="Username" name="username" autocomplete="username" required />
          <Field
            label="Password"
            name="password"
            type="password"
            autocomplete="current-password"
            required
          />
        </>
      )}
    </Form>
  );
}

export function SignIn({ server, entry, onDone }: Props) {
  const [invite, code] = [entry?.get("invite") ?? undefined, entry?.get("link")];
  const [isNew, setNew] = useState(Boolean(invite));
  const [linkError, setLinkError] = useState<Error>();
  const done = useLatest(onDone);
  useEffect(() => {
    document.title = "Brood";
    if (code) call("POST", "/v1/session/link", { code }).then(() => done.current(), setLinkError);
  }, [code, done]);

  if (code && !linkError) return null;
  return (
    <main class="gate">
      <Brand />
      <div class="card stack">
        {linkError && <Problem error={linkError} />}
        {isNew ? <SignUp invite={invite} onDone={onDone} /> : <Credentials onDone={onDone} />}
      </div>
      {(isNew || invite || server.open_signup) && (
        <Button kind="quiet" onClick={() => setNew(!isNew)}>
          {isNew ? "Have an account? Sign in" : "New here? Sign up"}
        </Button>
      )}
    </main>
  );
}
