import { useState } from "preact/hooks";
import { call, get, path } from "../api";
import { duration } from "../format";
import { useLoad } from "../hooks";
import { useSession } from "../session";
import { OWN_QUERY } from "../sql";
import { Button, Copyable, Segments } from "../ui/controls";
import { Notice, useDialog } from "../ui/Dialog";
import { Await, Badge, Card, Empty, Page, Problem, Table, Time } from "../ui/layout";

interface Query {
  query_id: string;
  query_text: string;
  start_time: string;
  end_time: string | null;
  total_elapsed_time: number | null;
  cpu_time: number | null;
  cache_hit: boolean;
  error_message: string | null;
  error_type: string | null;
  duckling_id: string;
  session_name: string | null;
}

interface Queries {
  queries: Query[];
  next_page_token?: string | null;
}

const FILTERS = {
  All: () => true,
  Failed: (query: Query) => query.error_message !== null,
  "Over 1 s": (query: Query) => (query.total_elapsed_time ?? 0) > 1,
};

type Filter = keyof typeof FILTERS;

/** The first page starts with those that still run. */
async function listQueries(page?: string): Promise<Queries> {
  if (page) return get(path`/v1/queries?limit=100&page_token=${page}`);
  const running = await get<Queries>("/v1/queries/running");
  const ended = await get<Queries>("/v1/queries?limit=100");
  const byId = new Map(
    [...running.queries, ...ended.queries].map((query) => [query.query_id, query]),
  );
  return { ...ended, queries: [...byId.values()] };
}

function Status({ query }: { query: Query }) {
  if (!query.end_time) return <Badge tone="info">Running</Badge>;
  if (query.error_message)
    return <Badge tone="bad">{query.error_type === "57014" ? "Cancelled" : "Failed"}</Badge>;
  return <Badge tone="good">{query.cache_hit ? "Cached" : "Done"}</Badge>;
}

function Details({ query, onClose }: { query: Query; onClose: () => void }) {
  const { openQuery } = useSession();
  return (
    <Notice
      title={`Query on ${query.duckling_id}`}
      action="Open in the editor"
      onAction={() => openQuery(query.query_text)}
      onClose={onClose}
    >
      <Copyable label="query" text={query.query_text} />
      {query.error_message && <Problem error={new Error(query.error_message)} />}
    </Notice>
  );
}

export function History() {
  const { isAdmin } = useSession();
  const [filter, setFilter] = useState<Filter>("All");
  const [pages, setPages] = useState<string[]>([]);
  const page = pages.at(-1);
  const history = useLoad(() => listQueries(page), page, { interval: page ? undefined : 2000 });
  const older = history.data?.next_page_token;
  const { dialog, show, close } = useDialog();
  const isShown = (query: Query) => !query.query_text.includes(OWN_QUERY) && FILTERS[filter](query);
  const cancel = (query: Query) =>
    call("POST", path`/v1/queries/${query.query_id}/cancel`).then(history.reload);
  return (
    <Page
      title="History"
      about={`${isAdmin ? "The organization's" : "Your"} statements, from every client.`}
    >
      <Card
        title="Queries"
        actions={
          <>
            <Segments
              label="Show"
              options={Object.keys(FILTERS) as Filter[]}
              value={filter}
              onChange={setFilter}
            />
            <Button disabled={!page} onClick={() => setPages(pages.slice(0, -1))}>
              Newer
            </Button>
            <Button disabled={!older} onClick={() => older && setPages([...pages, older])}>
              Older
            </Button>
          </>
        }
      >
        <Await on={history}>
          {({ queries }) => (
            <Table
              rows={queries.filter(isShown)}
              keyOf={(query) => query.query_id}
              empty={<Empty icon="clock" title="No queries on this page" />}
              columns={{
                Query: (query) => (
                  <button
                    class="sql"
                    onClick={() => show(<Details query={query} onClose={close} />)}
                  >
                    <code>{query.query_text}</code>
                  </button>
                ),
                Status: (query) => <Status query={query} />,
                Duckling: (query) => (
                  <>
                    {query.duckling_id}
                    <small>{query.session_name}</small>
                  </>
                ),
                Started: (query) => <Time at={query.start_time} />,
                Time: (query) => query.end_time && duration(query.total_elapsed_time ?? 0),
                CPU: (query) => duration(query.cpu_time ?? 0),
                "": (query) =>
                  !query.end_time && <Button onClick={() => cancel(query)}>Cancel</Button>,
              }}
            />
          )}
        </Await>
      </Card>
      {dialog}
    </Page>
  );
}
