import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { ApiError, call, get, SIGNED_OUT, WHO_AM_I } from "./api";
import { useFragment, useLoad, useStored, useWindowEvent } from "./hooks";
import { Account } from "./pages/Account";
import { Databases } from "./pages/Databases";
import { Flock } from "./pages/Flock";
import { History } from "./pages/History";
import { Members } from "./pages/Members";
import { Shares } from "./pages/Shares";
import { SignIn } from "./pages/SignIn";
import { Sync } from "./pages/Sync";
import { Tokens } from "./pages/Tokens";
import { Usage } from "./pages/Usage";
import { useTabs } from "./query/tabs";
import { Workbench } from "./query/Workbench";
import { type Me, presetOf, type Server, type Session, SessionContext } from "./session";
import { Button } from "./ui/controls";
import { Brand, Icon } from "./ui/Icon";
import { Await } from "./ui/layout";
import { Toasts } from "./ui/Toasts";

const PAGES = [
  { group: "Data", name: "Query", icon: "code", View: null },
  { group: "Data", name: "Databases", icon: "database", View: Databases },
  { group: "Data", name: "Shares", icon: "share", View: Shares },
  { group: "Data", name: "Sync", icon: "refresh", View: Sync },
  { group: "Activity", name: "Flock", icon: "flock", View: Flock, isForAdmins: true },
  { group: "Activity", name: "History", icon: "clock", View: History },
  { group: "Activity", name: "Usage", icon: "chart", View: Usage },
  { group: "Settings", name: "Tokens", icon: "key", View: Tokens },
  { group: "Settings", name: "Members", icon: "people", View: Members, isForAdmins: true },
  { group: "Settings", name: "Account", icon: "user", View: Account },
] as const;

type PageEntry = (typeof PAGES)[number];

const fragmentOf = (page: PageEntry) => `/${page.name.toLowerCase()}`;

function useTheme() {
  const [choice, choose] = useStored<"light" | "dark" | null>("theme", null);
  const theme = choice ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = choice ?? "";
  }, [choice]);
  const other = theme === "dark" ? "light" : "dark";
  return (
    <Button
      icon={theme === "dark" ? "sun" : "moon"}
      label={`Switch to the ${other} theme`}
      onClick={() => choose(other)}
    />
  );
}

function Links({ pages, current }: { pages: PageEntry[]; current: PageEntry }) {
  return pages.map((page, i) => (
    <div key={page.name}>
      {page.group !== pages[i - 1]?.group && <h2>{page.group}</h2>}
      <a href={`#${fragmentOf(page)}`} aria-current={page === current && "page"} title={page.name}>
        <Icon name={page.icon} />
        <span>{page.name}</span>
      </a>
    </div>
  ));
}

type ShellProps = Pick<Session, "me" | "refresh"> & { themeButton: preact.JSX.Element };

function Shell({ me, refresh, themeButton }: ShellProps) {
  const fragment = useFragment();
  const tabs = useTabs(me.id);
  const isAdmin = presetOf(me) === "admin";
  const pages = PAGES.filter((page) => isAdmin || !("isForAdmins" in page));
  const page = pages.find((page) => fragmentOf(page) === fragment) ?? PAGES[0];
  useEffect(() => {
    document.title = `${page.name} · Brood`;
  }, [page]);
  useWindowEvent(SIGNED_OUT, refresh);

  function openQuery(sql: string) {
    tabs.open(sql);
    location.hash = fragmentOf(PAGES[0]);
  }

  // The workbench stays mounted, so that a query goes on running behind another page.
  return (
    <SessionContext.Provider value={{ me, isAdmin, refresh, openQuery }}>
      <div class="shell">
        <nav aria-label="Pages">
          <Brand />
          <Links pages={pages} current={page} />
          <footer>
            <div class="who">
              <strong>{me.username}</strong>
              <small>{me.organization.name}</small>
            </div>
            {themeButton}
            <Button
              icon="exit"
              label="Sign out"
              onClick={() => call("DELETE", "/v1/session").then(refresh)}
            />
          </footer>
        </nav>
        <main>
          <Workbench tabs={tabs} isShown={!page.View} />
          {page.View && <page.View />}
        </main>
      </div>
    </SessionContext.Provider>
  );
}

async function identify(): Promise<[Server, Me | null]> {
  const me = get<Me>(WHO_AM_I).catch((error: unknown) => {
    if (error instanceof ApiError && error.details.status === 401) return null;
    throw error;
  });
  return Promise.all([get<Server>("/v1/server"), me]);
}

/** Takes the code of an invitation or a link out of the address, and so out of the history. */
function takeEntry(): URLSearchParams | undefined {
  if (!/^#(link|invite)=/.test(location.hash)) return undefined;
  const entry = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  return entry;
}

export function App() {
  const [entry, setEntry] = useState(takeEntry);
  useWindowEvent("hashchange", () => setEntry(takeEntry() ?? entry));
  const [signIns, setSignIns] = useState(0);
  const identity = useLoad(identify, String(signIns));
  const themeButton = useTheme();
  function signedIn() {
    setEntry(undefined);
    setSignIns(signIns + 1);
  }
  return (
    <>
      <Await on={identity}>
        {([server, me]) =>
          me && !entry ? (
            <Shell key={me.id} {...{ me, themeButton }} refresh={identity.reload} />
          ) : (
            <SignIn key={entry?.toString()} server={server} entry={entry} onDone={signedIn} />
          )
        }
      </Await>
      <Toasts />
    </>
  );
}
