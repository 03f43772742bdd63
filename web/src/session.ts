import { createContext } from "preact";
import { useContext } from "preact/hooks";

export interface User {
  id: string;
  username: string;
  description?: string;
  email: string | null;
  is_service_account: boolean;
  is_deprovisioned: boolean;
  roles: string[];
  created_ts: string;
}

export interface Me extends User {
  organization: { name: string };
  has_password: boolean;
}

export interface Server {
  open_signup: boolean;
}

export interface Session {
  me: Me;
  isAdmin: boolean;
  refresh: () => void;
  /** Goes to the editor, with the SQL in a new tab. */
  openQuery: (sql: string) => void;
}

export const PRESET_ROLES = ["explorer", "builder", "admin"];

export const presetOf = (user: User) =>
  PRESET_ROLES.filter((role) => user.roles.includes(role)).at(-1) ?? "explorer";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("nobody is signed in");
  return session;
}
