// The server reduces 3 million flights to a cube with one row for each combination of bars.
// The page pulls that once, and answers every filter from it.
import type { BroodConnection } from "@brood/client";
import type { LocalDatabase } from "@brood/client/local";

export const DIMENSIONS = ["hour", "airport", "delay", "distance", "weekday"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

/** The first and last bar of a selection. */
export type Range = readonly [number, number];
export type Filters = Partial<Record<Dimension, Range>>;

export interface Totals {
  flights: number;
  punctual: number | null;
  delay: number | null;
  distance: number | null;
}

const TOP_AIRPORTS = 10;

const TOTALS = `
  SELECT count(*)::DOUBLE AS flights, avg((delay < 15)::INTEGER) AS punctual,
         avg(delay) AS delay, avg(distance) AS distance
  FROM flights`;

const BUSIEST = `
  SELECT origin, row_number() OVER (ORDER BY count(*) DESC, origin) - 1 AS airport
  FROM flights GROUP BY origin ORDER BY airport LIMIT ${TOP_AIRPORTS}`;

const CUBE = `
  SELECT hour(date)::TINYINT AS hour,
         coalesce(airport, ${TOP_AIRPORTS})::TINYINT AS airport,
         least(greatest(floor(delay / 15) + 2, 0), 10)::TINYINT AS delay,
         least(distance // 250, 10)::TINYINT AS distance,
         (isodow(date) - 1)::TINYINT AS weekday,
         count(*)::INTEGER AS flights, sum(delay)::INTEGER AS minutes, sum(distance)::INTEGER AS miles
  FROM flights LEFT JOIN (${BUSIEST}) USING (origin)
  GROUP BY 1, 2, 3, 4, 5`;

export async function totalsFromServer(server: BroodConnection): Promise<Totals> {
  const { data } = await server.evaluateQuery(TOTALS);
  return data.toRows<Totals>()[0]!;
}

/** Returns the busiest airports' labels, from a join with a file that the server never sees. */
export async function load(server: BroodConnection, local: LocalDatabase): Promise<string[]> {
  await Promise.all([
    local.pull(server, "cube", CUBE),
    local.pull(server, "busiest", BUSIEST),
    fetch("airports.csv").then(async (file) =>
      local.registerFile("airports.csv", await file.blob()),
    ),
  ]);
  const { data } = await local.evaluateQuery(`
    SELECT coalesce(city, origin) AS label
    FROM busiest LEFT JOIN read_csv('airports.csv', header = true) ON code = origin
    ORDER BY airport`);
  return data.toRows<{ label: string }>().map((row) => row.label);
}

/** Only the page's own bar numbers are written into the SQL. Text would go in as a parameter. */
function where(filters: Filters, except?: Dimension): string {
  const tests = DIMENSIONS.flatMap((name) => {
    const range = name === except ? undefined : filters[name];
    return range ? [`${name} BETWEEN ${range[0]} AND ${range[1]}`] : [];
  });
  return tests.length > 0 ? `WHERE ${tests.join(" AND ")}` : "";
}

/** One query gives the totals, and the bars of `charts`. */
export async function crossFilter(local: LocalDatabase, filters: Filters, charts: Dimension[]) {
  const totals = `
    SELECT coalesce(sum(flights), 0)::DOUBLE AS flights,
           sum(flights * (delay < 3)::INTEGER) / sum(flights) AS punctual,
           sum(minutes) / sum(flights) AS delay, sum(miles) / sum(flights) AS distance
    FROM cube ${where(filters)}`;
  // A chart obeys every filter but its own, so that its other bars stay there to be picked.
  const histograms = charts.map(
    (name) => `
      SELECT '${name}' AS chart, ${name} AS bar, sum(flights)::DOUBLE AS flights
      FROM cube ${where(filters, name)} GROUP BY bar`,
  );
  const { data } = await local.evaluateQuery([totals, ...histograms].join(" UNION ALL BY NAME "));
  const rows = data.toRows<Totals & { chart: Dimension | null; bar: number }>();
  return {
    totals: rows.find((row) => row.chart === null)!,
    bars: (name: Dimension) =>
      new Map(rows.filter((row) => row.chart === name).map((row) => [row.bar, row.flights])),
  };
}
