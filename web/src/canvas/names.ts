/** What people call each type of node, and the words by which they look for it. */
import type { Component } from "../api/catalogue";

export interface PaletteEntry {
  component: Component;
  title: string;
  /** Set apart by commas. */
  synonyms: string;
  /** What the new node starts with. */
  settings: Record<string, string>;
}

const FILES =
  "csv, excel, xlsx, spreadsheet, workbook, sheet, tsv, json, parquet, file, database, table, postgres, mysql";
const NAMES = new Map<string, string[]>(
  Object.entries({
    read: ["Read data", `input, import, open, load, source, reader, log, kafka, ${FILES}`],
    values: ["Type in rows", "text input, table creator, constant, manual, enter"],
    write: ["Write data", `output, export, save, writer, kafka, ${FILES}`],
    chart: ["Chart", "plot, graph, visualize, visualise, dashboard, report"],
    notify: ["Send a notice", "alert, message, email, slack, webhook"],
    select: ["Choose columns", "keep columns, reorder, column filter, fields"],
    drop: ["Remove columns", "delete columns, hide"],
    rename: ["Rename columns", "header, name"],
    derive: [
      "Formula",
      "add column, new column, calculate, compute, expression, math, function, change type, convert, cast",
    ],
    case_when: ["If, then, else", "conditional column, rule engine, ifs, categorize, flag"],
    replace: ["Replace values", "find and replace, recode, substitute, map"],
    bin: ["Put into ranges", "bucket, band, binner, tile, quantile"],
    fill_missing: ["Fill missing", "values, blank, empty, null, impute, default"],
    where: ["Filter rows", "keep rows, remove rows, condition, exclude, subset"],
    drop_missing: ["Drop blanks", "missing, blank, empty, null, remove rows, clean"],
    distinct: ["Unique rows", "remove duplicates, unique, deduplicate, dedupe"],
    sort: ["Sort rows", "order by, rank, ascending, descending"],
    limit: ["First rows", "top, head, top n"],
    route: ["Split by conditions", "branch, row splitter"],
    sample: ["Random sample", "percent, subset"],
    split: ["Train and test", "partition, holdout, create samples"],
    mask: ["Hide identities", "anonymize, anonymise, pseudonym, hash, privacy"],
    group_by: [
      "Summarize",
      "summarise, group, aggregate, total, subtotal, sum, count, average, sumif, countif, pivot table",
    ],
    pivot: ["Rows to columns", "pivot table, cross tab, crosstab, wide, spread"],
    unpivot: ["Columns to rows", "transpose, melt, long, gather"],
    profile: ["Column statistics", "describe, summary, explore"],
    join: ["Join tables", "merge, combine, match, blend, joiner, vlookup"],
    union: ["Stack tables", "append, concatenate, combine"],
    lookup: ["Look up values", "vlookup, xlookup, hlookup, index match, enrich, dictionary"],
    expect: ["Check rows", "validate, validation, test, assert, quality"],
    tally: ["Count lost rows", "dropped, unmatched, left out, audit"],
    sql: ["SQL query", "select, script"],
    python: ["Python code", "script, pandas"],
    parse: ["Find fields in text", "regex, extract, grok, split, json, logfmt, text to columns"],
    user_agent: ["Browser and device", "user agent, bot, crawler, operating system"],
    geoip: ["Locate addresses", "ip, country, city, geolocation, maxmind, asn"],
    sessions: ["Visits", "sessionize, journey, clickstream"],
    funnel: ["Funnel", "conversion, steps, drop off"],
    retention: ["Who comes back", "cohort, returning, loyalty"],
    forecast: ["Forecast", "time series, future, seasonal, trend"],
    anomalies: ["Unusual values", "anomaly, spike, time series, monitor"],
    switch: ["Choose a branch", "if, gate, decision"],
    and: ["Wait for all", "synchronize"],
    or: ["Wait for any", "rejoin"],
    call: ["Run a workflow", "macro, subworkflow, component"],
    foreach: ["Repeat for each row", "loop, iterate, batch macro"],
    placeholder: ["Step to do", "todo, stub"],
    c45: ["Decision tree", "classify, rules, train, model"],
    boosted_trees: ["Boosted trees", "gradient boosting, xgboost, forest, classify, train, model"],
    logistic_regression: ["Logistic regression", "classify, probability, train, model"],
    linear_regression: ["Linear regression", "trend, linest, fit, train, model"],
    kmeans: ["Find clusters", "k-means, segment"],
    predict: ["Apply a model", "score"],
    evaluate: ["Judge a model", "accuracy, confusion matrix, scorer, auc"],
    save_model: ["Save a model", ""],
    load_model: ["Load a model", ""],
    dbscan: ["Dense clusters", "density, segment"],
    outliers: ["Find outliers", "anomaly, unusual"],
    association_rules: ["Basket analysis", "market basket, apriori, bought together"],
    domain_features: ["Describe domains", "dns"],
    relabel: ["Number vertices", ""],
    degree: ["Count links", "connections"],
    graph_stats: ["Graph statistics", "network"],
    pagerank: ["Rank by influence", "centrality, importance"],
    connected_components: ["Connected groups", "islands"],
    clustering_coefficient: ["Count triangles", ""],
    communities: ["Find communities", "louvain"],
    shortest_paths: ["Shortest paths", "distance"],
    closeness: ["Rank by closeness", "centrality"],
    diameter: ["Longest distance", ""],
    window: ["Totals over time", "time window, tumbling, sliding, session"],
    merge: ["Batch and live", "lambda"],
  }),
);

/** Each kind of chart can be found by its own name. */
const CHARTS = {
  bar: ["Bar chart", "column chart, histogram"],
  line: ["Line chart", "trend, time series"],
  pie: ["Pie chart", "donut"],
  scatter: ["Scatter plot", "xy, points"],
  funnel: ["Funnel chart", "conversion"],
  cohort: ["Cohort table", "retention"],
  heatmap: ["Heat map", "heatmap, matrix"],
  map: ["World map", "geo, places"],
  network: ["Network chart", ""],
  number: ["Big number", "kpi"],
};

export const titleOf = (type: string) => NAMES.get(type)?.[0] ?? type;

export function entryOf(component: Component): PaletteEntry {
  return { component, title: titleOf(component.type), synonyms: NAMES.get(component.type)?.[1] ?? "", settings: {} };
}

function chartsOf(component: Component): PaletteEntry[] {
  if (component.type !== "chart") return [];
  return Object.entries(CHARTS).map(([kind, [title = "", synonyms = ""]]) => ({
    component,
    title,
    synonyms,
    settings: { kind },
  }));
}

const plain = (text: string) =>
  text
    .toLowerCase()
    .replace(/[\s,_-]+/g, " ")
    .trim();

/** The best matches first: by type or title, then by another name, and last by description. */
export function searchPalette(components: Component[], typed: string): PaletteEntry[] {
  const wanted = plain(typed);
  function rank({ component, title, synonyms, settings }: PaletteEntry): number {
    const isVariant = Object.keys(settings).length > 0;
    const names = (isVariant ? [title] : [component.type, title]).map(plain);
    const others = synonyms.split(", ").map(plain);
    const hasWords = (text: string) => wanted.split(" ").every((word) => ` ${plain(text)}`.includes(` ${word}`));
    return [
      names.includes(wanted),
      names.some((name) => name.startsWith(`${wanted} `)),
      others[0] === wanted,
      others.includes(wanted),
      names.some((name) => name.startsWith(wanted)),
      hasWords(names.join(" ")),
      hasWords([...names, ...others].join(" ")),
      !isVariant &&
        (names.some((name) => name.includes(wanted)) || hasWords(component.description.replace(/\W/g, " "))),
    ].indexOf(true);
  }
  const entries = [...components.map(entryOf), ...components.flatMap(chartsOf)];
  return entries.filter((entry) => rank(entry) >= 0).sort((a, b) => rank(a) - rank(b));
}
