import { useEffect, useState } from "preact/hooks";
import { count, percent } from "../format";
import type { Result } from "../sql";
import { type Profile, profile } from "./profile";

function Shape({ of: { range, commonest }, rows }: { of: Profile; rows: number }) {
  if (!range) {
    return commonest.map(([text, times]) => (
      <div key={text} class="share-of" style={{ "--part": percent(times, rows) }}>
        <span>{text}</span>
        <span>{count(times)}</span>
      </div>
    ));
  }
  const tallest = Math.max(...range.bins);
  return (
    <>
      <div class="histogram" role="img" aria-label="Histogram">
        {range.bins.map((times, i) => (
          <i key={i} title={count(times)} style={{ height: percent(times, tallest) }} />
        ))}
      </div>
      <div class="spread">
        <small title={range.low}>{range.low}</small>
        <small title={range.high}>{range.high}</small>
      </div>
    </>
  );
}

/** Works out one column at a time, so that the page answers in between. */
export function Profiles({ result }: { result: Result }) {
  const [profiles, setProfiles] = useState<Profile[]>([]);
  useEffect(() => {
    if (profiles.length === result.columns.length) return;
    const timer = setTimeout(() => setProfiles([...profiles, profile(result, profiles.length)]));
    return () => clearTimeout(timer);
  }, [result, profiles]);
  return (
    <aside class="profiles" aria-label="Column profiles" tabIndex={0}>
      {profiles.map((found, i) => (
        <section key={i} aria-label={result.columns[i]?.name}>
          <div class="spread">
            <strong>{result.columns[i]?.name}</strong>
            <small>
              {count(found.distinct)} distinct
              {found.nulls > 0 && ` · ${count(found.nulls)} null`}
            </small>
          </div>
          <Shape of={found} rows={result.rows.length} />
        </section>
      ))}
    </aside>
  );
}
