import { BroodConnection, BroodError } from "@brood/client";
import { LocalDatabase } from "@brood/client/local";
import { Chart } from "./chart.js";
import * as flights from "./flights.js";
import { type Dimension, DIMENSIONS, type Filters, type Totals } from "./flights.js";

const element = (id: string) => document.getElementById(id)!;
const reset = element("reset") as HTMLButtonElement;
const steps = (count: number, label: (bar: number) => string) =>
  Array.from({ length: count }, (_, bar) => label(bar));

async function askBackEnd(): Promise<{ url: string; token: string }> {
  const response = await fetch("/token", { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  return response.json() as Promise<{ url: string; token: string }>;
}

function showTotals(totals: Totals): void {
  const show = (id: keyof Totals, format: Intl.NumberFormatOptions) =>
    (element(id).textContent = totals[id]?.toLocaleString("en-US", format) ?? "–");
  show("flights", {});
  show("punctual", { style: "percent", maximumFractionDigits: 1 });
  show("delay", { style: "unit", unit: "minute", maximumFractionDigits: 1 });
  show("distance", { style: "unit", unit: "mile", maximumFractionDigits: 0 });
}

function showError(error: unknown): void {
  const hint = error instanceof BroodError && error.hint ? ` ${error.hint}` : "";
  element("status").textContent = `${String(error)}.${hint}`;
  element("status").className = "failed";
}

class Dashboard {
  readonly #charts: Record<Dimension, Chart>;
  readonly #stale = new Set(DIMENSIONS);
  #filters: Filters = {};
  #isRefreshing = false;

  constructor(
    readonly local: LocalDatabase,
    airports: string[],
  ) {
    const chart = (name: Dimension, title: string, labels: string[]) =>
      new Chart(document.querySelector("main")!, {
        name,
        title,
        labels,
        onSelect: (range) => this.filter({ ...this.#filters, [name]: range }, name),
      });
    const hours = steps(24, (bar) => String(bar).padStart(2, "0"));
    const delays = ["<−15", "−15", ...steps(8, (bar) => String(bar * 15)), "120+"];
    const distances = [...steps(10, (bar) => String(bar * 250)), "2500+"];
    this.#charts = {
      hour: chart("hour", "Hour of departure", hours),
      airport: chart("airport", "Busiest airports", airports),
      delay: chart("delay", "Delay in minutes", delays),
      distance: chart("distance", "Distance in miles", distances),
      weekday: chart("weekday", "Day of the week", "Mon Tue Wed Thu Fri Sat Sun".split(" ")),
    };
    reset.addEventListener("click", () => this.filter({}));
  }

  /** A chart does not depend on its own filter, so the one that `changed` needs no query. */
  filter(filters: Filters, changed?: Dimension): void {
    this.#filters = filters;
    reset.disabled = !Object.values(filters).some(Boolean);
    for (const name of DIMENSIONS) {
      this.#charts[name].mark(filters[name]);
      if (name !== changed) this.#stale.add(name);
    }
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    this.#refresh().catch(showError);
  }

  /** Filters that arrive during a refresh are merged into the next, so a fast drag never lags. */
  async #refresh(): Promise<void> {
    try {
      while (this.#stale.size > 0) await this.#redraw();
    } finally {
      this.#isRefreshing = false;
    }
  }

  async #redraw(): Promise<void> {
    const start = performance.now();
    const names = [...this.#stale];
    this.#stale.clear();
    const { totals, bars } = await flights.crossFilter(this.local, this.#filters, names);
    showTotals(totals);
    for (const name of names) this.#charts[name].draw(bars(name));
    const { duration } = performance.measure("filter", { start });
    element("status").textContent = `Filtered in this browser in ${Math.round(duration)} ms`;
  }
}

async function main(): Promise<void> {
  // The page is done with the server once it has loaded. One that goes on querying passes a
  // function as `token`, which is called again when the token has expired.
  const server = BroodConnection.create({ ...(await askBackEnd()), database: "flights" });
  showTotals(await flights.totalsFromServer(server));
  element("status").textContent = "Bringing the data to this browser…";
  const local = LocalDatabase.create();
  new Dashboard(local, await flights.load(server, local)).filter({});
}

main().catch(showError);
