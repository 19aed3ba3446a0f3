import { expect, test } from "vitest";
import type { Catalogue } from "../api/catalogue";
import { copied, pasted, removeNodes, renameNode } from "./changes";
import { parse } from "./parsing";

const catalogue = new Map([
  ["union", { inputs: [{ name: "inputs", many: true }] }],
  ["sql", { inputs: [], query: "query" }],
]) as unknown as Catalogue;
const TEXT = `nodes:
  a:
    type: values
    rows: [{n: "5"}]  # text
  b: {type: union, inputs: [a, a.rejects, c]}
  c: {type: sql, query: "SELECT a.n, 'from a' FROM a"}
`;

test("a new name reaches edges and queries", () => {
  expect(renameNode(parse(TEXT), catalogue, "a", "z").text).toBe(
    TEXT.replace("  a:", "  z:").replace("[a, a.", "[z, z.").replace("a.n, 'from a' FROM a", "z.n, 'from a' FROM z"),
  );
});

test("removing a node removes its edges", () => {
  expect(removeNodes(parse(TEXT), catalogue, ["a"]).text).toMatch(/^nodes:\n {2}b: {type: union, inputs: \[c\]}\n/);
});

test("pasted nodes keep their quotes and comments, and read from each other", () => {
  const positions = new Map(["a", "b", "c"].map((name, index) => [name, { x: index * 300, y: 0 }]));
  const [doc, names] = pasted(parse(TEXT), catalogue, copied(parse(TEXT), ["a", "b"], positions), positions, {
    x: 0,
    y: 500,
  });
  expect(names).toEqual(["a_2", "b_2"]);
  expect(doc.text).toContain(
    `${TEXT}  a_2:\n    type: values\n    rows: [{n: "5"}]  # text\n  b_2: {type: union, inputs: [a_2, a_2.rejects, c]}\n`,
  );
  expect(doc.text).toContain("b_2: [300, 500]");
});
