import { useState } from "preact/hooks";
import { get, request, save } from "../api";
import { bytes, count, duration, percent, short } from "../format";
import { useLoad } from "../hooks";
import { Chart } from "../ui/Chart";
import { Button, Segments } from "../ui/controls";
import { Await, Card, Empty, Figures, Page, Table } from "../ui/layout";

type Meter = "cpu_seconds" | "queries" | "cache_hits" | "stored_bytes" | "cost";
type Entry = { day: string; username: string } & Record<Meter, number>;

const PERIODS = ["7 days", "30 days", "90 days"] as const;

const CHARTS = [
  { title: "CPU time", meter: "cpu_seconds", format: (seconds: number) => `${short(seconds)} s` },
  { title: "Queries", meter: "queries", format: short },
  { title: "Storage", meter: "stored_bytes", format: bytes },
  { title: "Cost", meter: "cost", format: short },
] as const;

/** In UTC, ending with today. */
const lastDays = (length: number) =>
  Array.from({ length }, (_, i) =>
    new Date(Date.now() - (length - 1 - i) * 86_400_000).toISOString().slice(0, 10),
  );

const total = (entries: Entry[], meter: Meter) =>
  entries.reduce((sum, entry) => sum + entry[meter], 0);

function summarize(entries: Entry[], today?: string) {
  return {
    "CPU time": duration(total(entries, "cpu_seconds")),
    Queries: count(total(entries, "queries")),
    "Cache hits": percent(total(entries, "cache_hits"), total(entries, "queries")),
    "Stored today": bytes(
      total(
        entries.filter(({ day }) => day === today),
        "stored_bytes",
      ),
    ),
    Cost: total(entries, "cost").toFixed(2),
  };
}

function Report({ usage, days }: { usage: Entry[]; days: string[] }) {
  const totals = summarize(usage, days.at(-1));
  const accounts = [...new Set(usage.map(({ username }) => username))]
    .map((name) => ({ name, entries: usage.filter(({ username }) => username === name) }))
    .sort((one, other) => total(other.entries, "cpu_seconds") - total(one.entries, "cpu_seconds"))
    .map(({ name, entries }): Record<string, string> => ({
      Account: name,
      ...summarize(entries, days.at(-1)),
    }));
  const columns = ["Account", ...Object.keys(totals)].map(
    (heading) => [heading, (row: Record<string, string>) => row[heading]] as const,
  );
  const points = (meter: Meter) =>
    days.map((day) => ({
      label: day.slice("YYYY-".length),
      value: total(
        usage.filter((entry) => entry.day === day),
        meter,
      ),
    }));
  return (
    <>
      <Figures of={totals} />
      <div class="charts">
        {CHARTS.map(({ title, meter, format }) => (
          <Card key={title} title={title}>
            {total(usage, meter) > 0 ? (
              <Chart title={`${title} by day`} kind="bar" points={points(meter)} format={format} />
            ) : (
              <Empty icon="chart" title="None in this period">
                {meter === "cost" && "Costs follow the rates that the server's operator sets."}
              </Empty>
            )}
          </Card>
        ))}
      </div>
      {accounts.length > 1 && (
        <Card title="By account">
          <Table
            rows={accounts}
            keyOf={(row) => row.Account ?? ""}
            columns={Object.fromEntries(columns)}
          />
        </Card>
      )}
    </>
  );
}

export function Usage() {
  const [period, setPeriod] = useState<(typeof PERIODS)[number]>("30 days");
  const days = lastDays(parseInt(period));
  const url = `/v1/usage?from=${days[0]}`;
  const report = useLoad(() => get<{ usage: Entry[] }>(url), url);
  const download = async () => save(await request("GET", `${url}&format=csv`), "usage.csv");
  return (
    <Page
      title="Usage"
      about="Compute and storage by day, in UTC."
      actions={
        <>
          <Segments label="Period" options={PERIODS} value={period} onChange={setPeriod} />
          <Button icon="download" onClick={download}>
            CSV
          </Button>
        </>
      }
    >
      <Await on={report}>{({ usage }) => <Report usage={usage} days={days} />}</Await>
    </Page>
  );
}
