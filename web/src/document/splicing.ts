/** Change one thing in the text, and no other byte. Each change is read back before it is accepted. */
import { isCollection, isMap, isNode, isPair, isSeq, type YAMLMap, type YAMLSeq } from "yaml";
import { type Doc, keyOf, list, mapping, type Path, parse, startOf, type Value, valueAt } from "./parsing";
import { requoted } from "./quoting";
import { afterColon, afterDash, inline, keyText, pair, type Style } from "./rendering";

type Splice = [start: number, end: number, text: string];
interface Place {
  parent: YAMLMap | YAMLSeq;
  index: number;
  style: Style;
}

/** `source` is a block pair's own text, which is used in place of a new one where it fits. */
export function set(doc: Doc, path: Path, value: Value, source?: string): Doc {
  const wanted = changed(doc.root, path, value);
  return accepted(doc, wanted, path, source);
}

export function remove(doc: Doc, path: Path): Doc {
  if (valueAt(doc.root, path) === undefined) return doc;
  const wanted = changed(doc.root, path, undefined);
  const place = find(doc, path);
  const splice = place && place.index >= 0 && place.parent.items.length > 1 && removal(doc, place);
  return (splice && tried(doc, splice, wanted)) || accepted(doc, wanted, path.slice(0, -1));
}

export function rename(doc: Doc, path: Path, name: string): Doc {
  const [above, old] = [path.slice(0, -1), path.at(-1)];
  const pairs = [...mapping(valueAt(doc.root, above))];
  const wanted = changed(doc.root, above, new Map(pairs.map(([key, item]) => [key === old ? name : key, item])));
  const place = find(doc, path);
  const item = place?.parent.items[place.index];
  const splice: Splice | undefined =
    place && isPair(item) ? [startOf(item), endOf(doc, item.key), keyText(name, place.style)] : undefined;
  return (splice && tried(doc, splice, wanted)) || accepted(doc, wanted, above);
}

/** The text of a pair, without its indentation. */
export function sourceOf(doc: Doc, path: Path): string | undefined {
  const place = find(doc, path);
  const item = place?.parent.items[place.index];
  if (!item) return undefined;
  const end = place.style === "block" ? lineEnd(doc, endOf(doc, item)) : endOf(doc, item);
  return doc.text
    .slice(startOf(item), end)
    .replaceAll("\r", "")
    .replaceAll(`\n${indentAt(doc, startOf(item))}`, "\n");
}

function changed(at: Value | undefined, [step, ...rest]: Path, value: Value | undefined): Value {
  if (step === undefined) return value ?? "";
  const inner =
    rest.length || value !== undefined
      ? changed(valueAt(typeof step === "number" ? list(at) : at, [step]), rest, value)
      : undefined;
  if (typeof step === "number") return list(at).toSpliced(step, 1, ...(inner === undefined ? [] : [inner]));
  const copy = new Map(mapping(at));
  if (inner === undefined) copy.delete(step);
  else copy.set(step, inner);
  return copy;
}

/** Writes the deepest part of `path` that the text has a place for. */
function accepted(doc: Doc, wanted: Value, path: Path, source?: string): Doc {
  for (let depth = path.length; depth > 0; depth--) {
    const place = find(doc, path.slice(0, depth));
    if (!place?.parent.items.length) continue;
    const [step = "", value = ""] = [path[depth - 1], valueAt(wanted, path.slice(0, depth))];
    if (isSeq(place.parent) !== (typeof step === "number")) continue;
    const sources = depth === path.length && source ? [source, undefined] : [undefined];
    for (const style of [place.style, "flow"] as const) {
      for (const text of sources) {
        const splice =
          place.index < 0
            ? insertion(doc, place, String(step), value, style, text)
            : replacement(doc, place, value, style);
        const next = tried(doc, splice, wanted);
        if (next) return requoted(doc, next, path.slice(0, depth));
      }
    }
    break;
  }
  const fresh = [...mapping(wanted)].map(([key, item]) => `${pair(key, item, "block", "")}\n`).join("");
  const start = isNode(doc.tree) && doc.root.size + Number(isMap(doc.tree)) ? startOf(doc.tree) : doc.text.length;
  const next = doc.root.size <= 1 && tried(doc, [start, doc.text.length, fresh], wanted);
  if (next) return next;
  throw new Error("This part of the file can only be changed in the YAML view.");
}

function tried(doc: Doc, [start, end, text]: Splice, wanted: Value): Doc | undefined {
  const written = doc.text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  const next = parse(doc.text.slice(0, start) + written + doc.text.slice(end));
  return !next.broken && same(next.root, wanted) ? next : undefined;
}

function same(a: Value | undefined, b: Value | undefined): boolean {
  if (a instanceof Map)
    return b instanceof Map && a.size === b.size && [...a].every(([key, item]) => same(item, b.get(key)));
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => same(item, b[index]));
  return a === b;
}

function find(doc: Doc, path: Path): Place | undefined {
  let place: Place | undefined;
  let at = doc.tree;
  const isJson = isMap(at) && at.flow && doc.text[startOf(at.items[0])] === '"';
  for (const step of path) {
    if (!isCollection(at)) return undefined;
    const index = isMap(at)
      ? at.items.findIndex((item) => keyOf(item) === step)
      : Number(step) < at.items.length
        ? Number(step)
        : -1;
    place = { parent: at, index, style: isJson ? "json" : at.flow ? "flow" : "block" };
    const item = at.items[index];
    at = isPair(item) ? item.value : item;
  }
  return place;
}

function replacement(doc: Doc, { parent, index }: Place, value: Value, style: Style): Splice {
  const item = parent.items[index];
  const [start, end] = [startOf(item), endOf(doc, item)];
  if (isPair(item)) return [endOf(doc, item.key), end, `:${afterColon(value, style, indentAt(doc, start))}`];
  return [start, end, style === "block" ? afterDash(value, indentAt(doc, startOf(parent))) : inline(value, style)];
}

function insertion(doc: Doc, place: Place, key: string, value: Value, style: Style, source?: string): Splice {
  const { parent } = place;
  const indent = indentAt(doc, startOf(parent));
  const later = parent === doc.tree && key !== "layout" ? ["nodes", "layout"] : [];
  const next = parent.items.findIndex((item) => later.includes(keyOf(item) ?? ""));
  const item = isMap(parent)
    ? (source?.replaceAll("\n", `\n${indent}`) ?? pair(key, value, style, indent))
    : place.style === "block"
      ? `- ${afterDash(value, indent)}`
      : inline(value, style);
  const joint = place.style === "block" ? `\n${indent}` : ", ";
  if (next === 0) return [startOf(parent.items[0]), startOf(parent.items[0]), item + joint];
  const end = endOf(doc, parent.items.at(next < 0 ? -1 : next - 1));
  const at = place.style === "block" ? lineEnd(doc, end) : end;
  return [at, at, joint + item];
}

function removal(doc: Doc, { parent, index, style }: Place): Splice {
  const [item, next] = [parent.items[index], parent.items[index + 1]];
  const line = lineStart(doc, startOf(item));
  if (style !== "block" || (isMap(parent) && doc.text.slice(line, startOf(item)).trim())) {
    return next ? [startOf(item), startOf(next), ""] : [endOf(doc, parent.items[index - 1]), endOf(doc, item), ""];
  }
  const end = doc.text.indexOf("\n", endOf(doc, item));
  return [line, end < 0 ? doc.text.length : end + 1, ""];
}

/** Where the last thing that means something ends. */
function endOf(doc: Doc, item: unknown): number {
  if (isPair(item)) return Math.max(endOf(doc, item.key), endOf(doc, item.value));
  if (isCollection(item) && !item.flow) return endOf(doc, item.items.at(-1));
  let end = (isNode(item) && item.range?.[1]) || 0;
  while (end > 0 && /\s/.test(doc.text.charAt(end - 1))) end--;
  return end;
}

const lineStart = (doc: Doc, offset: number) =>
  Math.max(doc.text.slice(0, offset).lastIndexOf("\n") + 1, Number(doc.text.startsWith("\ufeff")));
const indentAt = (doc: Doc, offset: number) => " ".repeat(Math.max(0, offset - lineStart(doc, offset)));
const lineEnd = (doc: Doc, offset: number) => offset + doc.text.slice(offset).search(/\r?\n|$/);
