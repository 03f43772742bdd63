import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  type Completion,
  completionStatus,
  completeFromList,
  ifNotIn,
  startCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, sql, SQLDialect, type SQLNamespace } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useLatest } from "../hooks";
import { quoteName } from "../sql";
import type { Relation } from "./catalog";

// Fewer than PostgreSQL's, which include common column names such as "name" and "date".
const KEYWORDS = `access all alter analyze and anti as asc asof attach automatic begin between by
  cascade case cast checkpoint columns commit conflict copy create cross database databases default
  delete desc describe detach distinct drop else end except exclude exists explain filter first from
  full grant group having if ilike in inner insert intersect into is join last lateral left like
  limit macro manual not nulls of offset on or order outer over partition pivot positional primary
  qualify read recursive references refresh rename replace restricted returning revoke right
  rollback sample schema select semi set share shares show snapshot summarize table tables temp then
  to undrop union unique unpivot unrestricted update use using values view visibility when where
  window with write`;

const DIALECT = SQLDialect.define({
  ...PostgreSQL.spec,
  keywords: KEYWORDS.replace(/\s+/g, " "),
  types:
    "bigint blob boolean decimal double float hugeint integer interval json smallint struct timestamp timestamptz tinyint uuid varchar",
});

const COLORS = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--number)" },
  { tag: tags.typeName, color: "var(--info)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "13.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "var(--surface)", border: "none", color: "var(--faint)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "40px", paddingRight: "10px" },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    boxShadow: "var(--shadow)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--tint)", color: "inherit" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
});

function named(label: string, detail: string, boost: number): Completion {
  const isPlain =
    /^[a-z_]\w*$/i.test(label) && !KEYWORDS.split(/\s+/).includes(label.toLowerCase());
  return { label, detail, boost, apply: isPlain ? label : quoteName(label) };
}

function language(relations: Relation[], functions: string[]): Extension {
  const escape = (name: string) => name.replaceAll(".", "\\.");
  const columnsOf = ({ columns }: Relation) =>
    columns.map(({ name, type }) => named(name, type.toLowerCase(), 1));
  const schema: SQLNamespace = Object.fromEntries(
    relations.map((relation) => [
      `${escape(relation.schema)}.${escape(relation.name)}`,
      { self: named(relation.name, "table", 2), children: columnsOf(relation) },
    ]),
  );
  const words = [
    ...relations.flatMap(columnsOf),
    ...functions.map((label) => ({ label, detail: "function", boost: -2 })),
  ];
  const elsewhere = [
    "String",
    "QuotedIdentifier",
    "LineComment",
    "BlockComment",
    ".",
    "CompositeIdentifier",
  ];
  return [
    sql({ dialect: DIALECT, schema, defaultSchema: "main", upperCaseKeywords: true }),
    DIALECT.language.data.of({ autocomplete: ifNotIn(elsewhere, completeFromList(words)) }),
  ];
}

/** What Run would run: the selection, or else everything. */
export function chosenSql({ state }: EditorView): string {
  const { from, to, empty } = state.selection.main;
  return empty ? state.doc.toString() : state.sliceDoc(from, to);
}

interface Props {
  initial: string;
  relations?: Relation[];
  functions?: string[];
  viewRef: { current?: EditorView };
  onChange: (sql: string) => void;
  onRun: () => void;
}

const languageSlot = new Compartment();

/** It lives in a shadow root: there CodeMirror styles itself in a way that the CSP allows. */
export function Editor(props: Props) {
  const { relations, functions, viewRef } = props;
  const host = useRef<HTMLDivElement>(null);
  const latest = useLatest(props);
  useLayoutEffect(() => {
    function run(view: EditorView) {
      closeCompletion(view);
      latest.current.onRun();
      return true;
    }
    const view = new EditorView({
      parent: host.current?.attachShadow({ mode: "open" }),
      doc: latest.current.initial,
      extensions: [
        keymap.of([
          { key: "Mod-Enter", run },
          { key: "Tab", run: acceptCompletion },
          ...closeBracketsKeymap,
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        [lineNumbers(), history(), bracketMatching(), closeBrackets()],
        [THEME, syntaxHighlighting(COLORS), placeholder("Write DuckDB SQL here")],
        autocompletion({ icons: false }),
        languageSlot.of(language([], [])),
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) latest.current.onChange(state.doc.toString());
        }),
      ],
    });
    viewRef.current = view;
    view.focus();
    return () => view.destroy();
  }, [latest, viewRef]);
  useLayoutEffect(() => {
    const view = viewRef.current;
    if (!view) return;
    const wasCompleting = completionStatus(view.state) !== null;
    const effects = languageSlot.reconfigure(language(relations ?? [], functions ?? []));
    view.dispatch({ effects });
    if (wasCompleting) startCompletion(view);
  }, [relations, functions, viewRef]);
  return <div class="editor" ref={host} />;
}
