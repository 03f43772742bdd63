import type { ComponentChildren } from "preact";
import { ApiError } from "../api";
import { fromNow, sentence, when } from "../format";
import type { Loaded } from "../hooks";
import { Button } from "./controls";
import { Icon, type IconName } from "./Icon";

interface HeadedProps {
  title: string;
  about?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, about, actions, children }: HeadedProps) {
  return (
    <div class="page">
      <header class="heading">
        <div>
          <h1>{title}</h1>
          <p>{about}</p>
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}

export function Card({ title, about, actions, children }: HeadedProps) {
  return (
    <section class="card" aria-label={title}>
      <header class="heading">
        <div>
          <h2>{title}</h2>
          {about && <p>{about}</p>}
        </div>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <strong>{props.title}</strong>
      {props.children}
    </div>
  );
}

export function Problem({ error, retry }: { error: Error; retry?: () => void }) {
  const details = error instanceof ApiError ? error.details : {};
  return (
    <div class="problem" role="alert">
      <Icon name="alert" />
      <div>
        <p>{sentence(error.message)}</p>
        {details.hint && <small>{details.hint}</small>}
      </div>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

/** Shows what has been loaded, or that it is loading, or why it failed. */
export function Await<T>(props: { on: Loaded<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, reload } = props.on;
  if (error) return <Problem error={error} retry={reload} />;
  if (data !== undefined) return <>{props.children(data)}</>;
  return (
    <div class="skeleton" role="progressbar" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

interface TableProps<T> {
  rows: T[];
  /** By heading. The column "" holds a row's buttons. */
  columns: Record<string, (row: T) => ComponentChildren>;
  keyOf: (row: T) => string;
  empty?: ComponentChildren;
}

export function Table<T>({ rows, columns, keyOf, empty }: TableProps<T>) {
  if (rows.length === 0) return <>{empty}</>;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} aria-label={heading || "Actions"}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading}>
                  {heading ? cell(row) : <div class="actions">{cell(row)}</div>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Badge(props: { tone?: "good" | "bad" | "info"; children: ComponentChildren }) {
  return <span class={`badge ${props.tone ?? ""}`}>{props.children}</span>;
}

export function Time({ at, otherwise }: { at?: string | null; otherwise?: string }) {
  if (!at) return <span class="muted">{otherwise}</span>;
  return (
    <time dateTime={at} title={when(at)}>
      {fromNow(at)}
    </time>
  );
}

export function Figures({ of }: { of: Record<string, string> }) {
  return (
    <dl class="figures">
      {Object.entries(of).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
