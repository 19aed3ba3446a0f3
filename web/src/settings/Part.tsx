import type { UseQueryResult } from "@tanstack/react-query";
import { type LucideIcon, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/controls";
import { Dialog, useDialog } from "../ui/Dialog";
import { Listing } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";

interface Props<Item> {
  about: string;
  query: UseQueryResult<Item[]>;
  empty: [LucideIcon, string];
  headings: string[];
  row: (item: Item) => ReactNode;
  adding?: { title: string; fields: ReactNode; act: (field: (name: string) => string) => Promise<unknown> } | false;
}

/** A list of things, and a dialog that adds one. */
export function Part<Item>({ about, query, empty, headings, row, adding }: Props<Item>) {
  const [dialog, open] = useDialog();
  const add =
    adding &&
    ((close: () => void) => (
      <Dialog
        title={adding.title}
        close={close}
        action={{ label: "Add", act: (field) => adding.act(field).then(() => query.refetch()) }}
      >
        {adding.fields}
      </Dialog>
    ));
  return (
    <>
      <div className="row">
        <p className="muted spacer">{about}</p>
        {add && (
          <Button icon={Plus} look="primary" onClick={() => open(add)}>
            {adding.title}
          </Button>
        )}
      </div>
      <Loaded query={query}>
        {(items) =>
          items.length ? (
            <Listing headings={headings}>{items.map(row)}</Listing>
          ) : (
            <Empty icon={empty[0]} title={empty[1]} />
          )
        }
      </Loaded>
      {dialog}
    </>
  );
}

export function Secret({
  title,
  about,
  value,
  close,
}: {
  title: string;
  about: string;
  value: string;
  close: () => void;
}) {
  return (
    <Dialog title={title} close={close}>
      <p>{about}</p>
      <input readOnly aria-label={title} value={value} onFocus={(event) => event.target.select()} />
    </Dialog>
  );
}
