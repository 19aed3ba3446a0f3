import { Trash2 } from "lucide-react";
import { queries } from "../api/client";
import { Button } from "./controls";
import { Dialog, useDialog } from "./Dialog";

interface Props {
  what: string;
  effect: string;
  act: () => Promise<unknown>;
  outdates: string;
}

/** A button that deletes something, after asking. */
export function Remove({ what, effect, act, outdates }: Props) {
  const [dialog, open] = useDialog();
  const action = {
    label: "Delete",
    danger: true,
    act: () => act().then(() => queries.invalidateQueries({ queryKey: [outdates] })),
  };
  const ask = (close: () => void) => (
    <Dialog title={`Delete ${what}?`} close={close} action={action}>
      <p>{effect}</p>
    </Dialog>
  );
  return (
    <>
      <Button icon={Trash2} label={`Delete ${what}`} onClick={() => open(ask)} />
      {dialog}
    </>
  );
}
