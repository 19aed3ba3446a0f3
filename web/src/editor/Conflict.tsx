import { diff3Merge } from "node-diff3";
import type { Stored } from "../api/workflows";
import { parse } from "../document/parsing";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Alert } from "../ui/states";
import { Difference, linesOf } from "./Difference";
import type { Draft } from "./draft";

interface Props {
  draft: Draft;
  theirs: Stored;
  cause: string;
  save: () => void;
  close: () => void;
}

/** No choice loses anything: theirs stays a version, and ours stays in the undo history. */
export function Conflict({ draft, theirs, cause, save, close }: Props) {
  const { doc, base } = draft.state;
  const regions = diff3Merge(linesOf(doc.text), linesOf(base.text), linesOf(theirs.text));
  const merged = regions.flatMap((region) => region.ok ?? []).join("");
  const merges = regions.every((region) => region.ok) && !parse(merged).broken;

  function settle(text: string) {
    draft.rebase(theirs);
    draft.type(text);
    close();
    if (text !== theirs.text) save();
  }

  const buttons = (
    <>
      <Button onClick={() => settle(theirs.text)}>Take theirs</Button>
      <Button onClick={() => settle(doc.text)}>Save mine over it</Button>
    </>
  );
  return (
    <Dialog
      title="Someone else saved first"
      wide
      close={close}
      buttons={buttons}
      action={{ label: "Keep both changes", act: () => settle(merged), disabled: !merges }}
    >
      <Alert kind="warning">
        Your changes were not saved: {cause}.{" "}
        {merges ? "You changed different lines, so both can be kept." : "You changed the same lines."}
      </Alert>
      <div className="halves">
        {Object.entries({ "Their changes": theirs.text, "Your changes": doc.text }).map(([title, text]) => (
          <div key={title} className="sheet">
            <h3>{title}</h3>
            <Difference before={base.text} after={text} />
          </div>
        ))}
      </div>
    </Dialog>
  );
}
