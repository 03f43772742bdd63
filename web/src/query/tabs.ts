import { useStored } from "../hooks";

export interface Tab {
  id: number;
  sql: string;
  database?: string;
}

export type Tabs = ReturnType<typeof useTabs>;

const FIRST: Tab = { id: 1, sql: "" };

/** The editor's tabs, which this browser keeps for each account. */
export function useTabs(accountId: string) {
  const [{ all, currentId }, set] = useStored(`tabs.${accountId}`, { all: [FIRST], currentId: 1 });
  const current = all.find(({ id }) => id === currentId) ?? all.at(-1) ?? FIRST;
  return {
    all,
    current,
    choose: (id: number) => set((tabs) => ({ ...tabs, currentId: id })),
    close: (id: number) =>
      set((tabs) => ({ ...tabs, all: tabs.all.filter((tab) => tab.id !== id) })),
    edit: (id: number, change: Partial<Tab>) =>
      set((tabs) => ({
        ...tabs,
        all: tabs.all.map((tab) => (tab.id === id ? { ...tab, ...change } : tab)),
      })),
    /** SQL goes into the current tab if that is empty. */
    open(sql: string): Tab {
      const tab = { id: Math.max(...all.map(({ id }) => id)) + 1, sql, database: current.database };
      const kept = all.filter((other) => other !== current || !sql || other.sql.trim());
      set({ all: [...kept, tab], currentId: tab.id });
      return tab;
    },
  };
}

export function titleOf({ sql }: Tab): string {
  return (
    sql
      .trim()
      .slice(0, 200)
      .replace(/^--\s*/, "")
      .split("\n")[0] || "New query"
  );
}
