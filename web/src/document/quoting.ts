/** Quotes make text of what would be a number, a date or a boolean, so an edit must not drop them. */
import { isCollection, isNode, type Scalar, visit } from "yaml";
import { type Doc, type Path, parse, valueAt } from "./parsing";

const MAY_BE_TYPED = /^([-.]?\d[-+.:\deETZ ]*|true|false|null|~)$/i;

function scalarsAt(doc: Doc, path: Path): Scalar[] {
  const [node, found] = [isCollection(doc.tree) ? doc.tree.getIn(path, true) : undefined, [] as Scalar[]];
  if (isNode(node)) visit(node, { Scalar: (_, one) => void found.push(one) });
  return found.filter(({ value }) => MAY_BE_TYPED.test(String(value)));
}

/** `after` is `before` with what is at `path` written anew. A value that replaces a quoted one is quoted too. */
export function requoted(before: Doc, after: Doc, path: Path): Doc {
  const old = scalarsAt(before, path);
  const isSingle = [before, after].every((doc) => typeof valueAt(doc.root, path) === "string");
  const lost = scalarsAt(after, path).filter(({ type, value }) => {
    const same = old.filter((one) => isSingle || one.value === value);
    return type === "PLAIN" && same.length && same.every((one) => one.type?.startsWith("QUOTE"));
  });
  const text = lost.reduceRight((text, { range }) => {
    const [start, end] = range ?? [0, 0];
    return `${text.slice(0, start)}"${text.slice(start, end)}"${text.slice(end)}`;
  }, after.text);
  return lost.length ? parse(text) : after;
}
