import { useState } from "react";
import type { Api } from "../api/client";
import { SaveTest } from "../changes/SaveTest";
import { LazyCharts } from "../charts/LazyCharts";
import { refOf, splitRef } from "../document/graph";
import { Profile } from "../editor/Profile";
import { counted } from "../ui/format";
import { changedBy } from "./marks";
import { Chooser, Pane, type PaneProps } from "./Pane";
import { Rows } from "./Rows";

export function ResultPane({ draft, node, inputs, add, view }: PaneProps & { view: "Preview" | "Profile" }) {
  const card = draft.drawing.cards.get(node.name);
  const results = card?.ports.map((port) => refOf(node.name, port)) ?? [];
  const [wanted, setWanted] = useState("");
  const usual = (card?.givesModel && results[1]) || (results[0] ?? node.name);
  const result = results.includes(wanted) ? wanted : usual;
  const [source, port] = splitRef(inputs[0] ?? "");
  const before = draft.check?.nodes[source]?.ports[port] ?? [];

  function summary({ total, columns, rows, picture }: Api["Preview"]) {
    const isCut = total > rows.length && view === "Preview" && !picture;
    const size = `${counted(total, "row")}, ${counted(columns.length, "column")}`;
    return isCut ? `${size}; the first ${rows.length} are shown` : size;
  }

  return (
    <Pane
      {...{ draft, result, summary }}
      isOwn
      button={view === "Preview" && <SaveTest name={draft.name} text={draft.doc.text} result={result} />}
      title={
        <>
          {inputs.length > 0 && view === "Preview" && <span className="badge blue">Out</span>}
          <Chooser label="Port" among={results} chosen={result} choose={setWanted} />
        </>
      }
    >
      {(preview, isFresh) => {
        if (view === "Profile") return <Profile columns={preview.profile} />;
        if (preview.picture) return <LazyCharts pictures={[preview.picture]} />;
        const marked = changedBy(node, before, preview.columns);
        return <Rows {...{ draft, result, preview, isFresh, add, marked }} label="Preview" />;
      }}
    </Pane>
  );
}
