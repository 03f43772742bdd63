import { useState } from "preact/hooks";
import { type Loaded, useLoad } from "../hooks";
import { quoteName } from "../sql";
import { Button } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Await, Badge } from "../ui/layout";
import { listRelations, type Relation, type Source } from "./catalog";

interface Shared {
  filter: string;
  /** Rises whenever a statement may have changed the catalog. */
  version: number;
  onPreview: (table: string) => void;
}

function RelationNode(props: { database: string; relation: Relation } & Shared) {
  const { schema, name, columns } = props.relation;
  const [isOpen, setOpen] = useState(false);
  const parts = schema === "main" ? [name] : [schema, name];
  return (
    <li>
      <div class="node">
        <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <Icon name="table" />
          <span>{parts.join(".")}</span>
        </button>
        <Button
          icon="play"
          label={`Preview ${name}`}
          onClick={() => props.onPreview(quoteName(props.database, schema, name))}
        />
      </div>
      {isOpen && (
        <ul>
          {columns.map((column) => (
            <li key={column.name} class="leaf" title={`${column.name} ${column.type}`}>
              <span>{column.name}</span>
              <small>{column.type.toLowerCase()}</small>
            </li>
          ))}
        </ul>
      )}
    </li>
  );
}

function OtherRelations(props: { database: string } & Shared) {
  const { database, version } = props;
  return (
    <Relations
      {...props}
      relations={useLoad(() => listRelations(database), database, { version })}
    />
  );
}

function Relations({
  relations,
  ...props
}: { database: string; relations: Loaded<Relation[]> } & Shared) {
  const matches = ({ schema, name }: Relation) =>
    `${schema}.${name}`.toLowerCase().includes(props.filter.toLowerCase());
  return (
    <Await on={relations}>
      {(all) => (
        <ul>
          {all.filter(matches).map((relation) => (
            <RelationNode
              key={quoteName(relation.schema, relation.name)}
              relation={relation}
              {...props}
            />
          ))}
          {!all.some(matches) && <li class="leaf muted">No tables</li>}
        </ul>
      )}
    </Await>
  );
}

/** Only the current database comes with its `relations`. */
function SourceNode({
  relations,
  ...props
}: { source: Source; relations?: Loaded<Relation[]> } & Shared) {
  const [choice, setOpen] = useState<boolean>();
  const isOpen = choice ?? relations !== undefined;
  return (
    <li>
      <div class="node">
        <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <Icon name="database" />
          <strong>{props.source.name}</strong>
          {props.source.isShare && <Badge tone="info">share</Badge>}
        </button>
      </div>
      {isOpen &&
        (relations ? (
          <Relations database={props.source.name} relations={relations} {...props} />
        ) : (
          <OtherRelations database={props.source.name} {...props} />
        ))}
    </li>
  );
}

interface Props extends Omit<Shared, "filter"> {
  sources: Loaded<Source[]>;
  current?: string;
  relations: Loaded<Relation[]>;
  onRefresh: () => void;
  onPickFile: () => void;
}

export function Tree({ sources, current, relations, onRefresh, onPickFile, ...shared }: Props) {
  const [filter, setFilter] = useState("");
  return (
    <aside class="tree" aria-label="Databases and tables">
      <div class="bar">
        <input
          type="search"
          aria-label="Filter tables"
          placeholder="Filter tables"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <Button icon="refresh" label="Refresh" onClick={onRefresh} />
      </div>
      <div class="nodes">
        <Await on={sources}>
          {(all) => (
            <ul>
              {all.map((source) => (
                <SourceNode
                  key={source.name}
                  source={source}
                  relations={source.name === current ? relations : undefined}
                  filter={filter}
                  {...shared}
                />
              ))}
            </ul>
          )}
        </Await>
      </div>
      <button class="dropper" onClick={onPickFile}>
        <Icon name="upload" />
        <strong>Add a file</strong>
        <small>or drop CSV, Parquet or JSON here</small>
      </button>
    </aside>
  );
}
