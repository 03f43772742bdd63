import { useState } from "preact/hooks";
import { call, path } from "../api";
import { sentence } from "../format";
import { presetOf, useSession } from "../session";
import { Field } from "../ui/controls";
import { type Fields, Form } from "../ui/Dialog";
import { Card, Figures, Page } from "../ui/layout";
import { toast } from "../ui/Toasts";
import { NewPassword } from "./SignIn";

export function Account() {
  const { me, refresh } = useSession();
  const [changes, setChanges] = useState(0);
  async function setPassword(fields: Fields) {
    await call("PUT", path`/v1/users/${me.username}/password`, fields);
    toast("Password saved");
    setChanges(changes + 1);
    refresh();
  }
  return (
    <Page title="Account" about="Who you are on this server.">
      <Figures
        of={{
          Username: me.username,
          Organization: me.organization.name,
          Role: sentence(presetOf(me)),
        }}
      />
      {!me.is_service_account && (
        <Card
          title="Password"
          about="A new one signs you out everywhere else. Tokens keep working."
        >
          <Form key={changes} action="Save password" onSubmit={setPassword}>
            {me.has_password && (
              <Field
                label="Current password"
                name="current_password"
                type="password"
                autocomplete="current-password"
                required
              />
            )}
            <NewPassword label="New password" />
          </Form>
        </Card>
      )}
    </Page>
  );
}
