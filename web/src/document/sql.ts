/** The names in a query, as far as they can be told without the server. */

const TOKEN = /--.*|\/\*[\s\S]*?\*\/|'[^']*'|(?:"[^"]*")+|[\p{L}\p{N}_$]+|=>|\S/gu;
const RESERVED =
  /^(all|and|as|by|case|check|column|default|desc|distinct|end|from|group|in|join|left|limit|not|on|or|order|pivot|right|select|table|to|union|unpivot|values|when|where|window|with)$/i;
const ENDS_FROM = /^(select|where|group|having|qualify|window|order|limit|union|except|intersect|;)$/;
const HAS_OWN_FROM = /^(extract|substring|trim)$/;
const READS_NO_TABLE = /^(unnest|range|generate_series|repeat|json_each|json_tree|lateral|values)$/;

/** A name that stands for a table, or that qualifies a column. */
export interface Mention {
  name: string;
  port: string;
  start: number;
  end: number;
  isTable: boolean;
}

export const sqlName = (name: string) =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED.test(name) ? name : `"${name.replaceAll('"', '""')}"`;

const unquoted = (text: string) => text.replace(/^"|"$/g, "").replaceAll('""', '"');

export function mentionsIn(query: string): Mention[] {
  const tokens = [...query.matchAll(TOKEN)].filter(([text]) => !/^(--|\/\*)/.test(text));
  const word = (place: number) => tokens[place]?.[0].toLowerCase() ?? "";
  const own = tokens.flatMap((_, at) => (word(at + 1) === "as" && word(at + 2) === "(" ? unquoted(word(at)) : []));
  const brackets: ("from" | "call" | "values" | "other")[] = ["other"];
  const found: Mention[] = [];
  let wasTable = false;
  for (const [at, { 0: text, index: start }] of tokens.entries()) {
    const [before, inside, depth] = [word(at - 1), brackets.at(-1), brackets.length - 1];
    const isSource = inside === "from" && /^(from|join|,)$/.test(before);
    const isArgument =
      inside === "call" &&
      word(at + 1) !== "=>" &&
      (/^[(,]$/.test(before) || (before === "=>" && /^(input|model|vertices)$/.test(word(at - 2))));
    const isTable = isSource || isArgument;
    if (/^[([{]$/.test(text)) {
      const isCall = wasTable && text === "(" && /^\w+$/.test(before) && !READS_NO_TABLE.test(before);
      brackets.push(HAS_OWN_FROM.test(before) ? "values" : isCall ? "call" : "other");
    } else if (/^[)\]}]$/.test(text) && depth) brackets.pop();
    else if (word(at) === "from" && inside !== "values" && before !== "distinct") brackets[depth] = "from";
    else if (ENDS_FROM.test(word(at))) brackets[depth] = "other";
    else if (/^["\p{L}_]/u.test(text) && word(at + 1) !== "(" && !own.includes(unquoted(word(at)))) {
      const port = word(at + 1) === "." ? unquoted(tokens[at + 2]?.[0] ?? "") : "";
      if (isTable || (port && before !== "."))
        found.push({ name: unquoted(text), port, start, end: start + text.length, isTable });
    }
    wasTable = isTable;
  }
  return found;
}

export function withTableRenamed(query: string, old: string, name: string): string {
  const mentions = mentionsIn(query).filter((one) => one.name.toLowerCase() === old.toLowerCase());
  if (!mentions.some(({ isTable }) => isTable)) return query;
  return mentions.reduceRight((text, { start, end }) => text.slice(0, start) + sqlName(name) + text.slice(end), query);
}
