import { useQuery } from "@tanstack/react-query";
import { Download, FileText, Folder, FolderPlus, Upload } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { api, got, urlOf, useAction } from "../api/client";
import { useSession } from "../shell/session";
import { Ago, Button, FilePicker, TextField } from "../ui/controls";
import { Dialog, useDialog } from "../ui/Dialog";
import { bytes } from "../ui/format";
import { Listing, PAGE, Page, usePages } from "../ui/Page";
import { Remove } from "../ui/Remove";
import { Empty, Loaded } from "../ui/states";
import { upload } from "./uploading";

const InspectDialog = lazy(() => import("./InspectDialog"));
const linkTo = (folder: string) => `/files?folder=${encodeURIComponent(folder)}`;

export function FilesPage() {
  const { workspace, writable } = useSession();
  const [search, setSearch] = useSearchParams();
  const folder = search.get("folder") ?? "";
  const inside = (name: string) => (folder ? `${folder}/${name}` : name);
  const { start, pager } = usePages<string>(folder);
  const query = { workspace, folder, after: start, limit: PAGE };
  const files = useQuery({
    queryKey: ["files", query],
    queryFn: () => got(api.GET("/api/v1/files", { params: { query } })),
  });
  const [dialog, open] = useDialog();
  const [sending, setSending] = useState<{ name: string; share: number }>();
  const look = (path: string) =>
    open((close) => (
      <Suspense>
        <InspectDialog path={path} close={close} />
      </Suspense>
    ));

  const send = useAction(async ({ chosen, replace }: { chosen: File[]; replace: boolean }) => {
    for (const file of chosen)
      await upload(workspace, inside(file.name), file, replace, (share) => setSending({ name: file.name, share }));
    if (chosen[0] && chosen.length === 1) look(inside(chosen[0].name));
  });
  function take(chosen: File[]) {
    const clashes = chosen
      .filter(({ name }) => files.data?.some(({ path }) => path === inside(name)))
      .map(({ name }) => name);
    const action = { label: "Replace", danger: true, act: () => send.mutate({ chosen, replace: true }) };
    if (!clashes.length) send.mutate({ chosen, replace: false });
    else
      open((close) => (
        <Dialog title="Replace files?" close={close} action={action}>
          These are here already: {clashes.join(", ")}
        </Dialog>
      ));
  }
  const newFolder = (close: () => void) => (
    <Dialog
      title="New folder"
      close={close}
      action={{ label: "Open it", act: (field) => setSearch({ folder: inside(field("name")) }) }}
    >
      <TextField label="Name" name="name" required hint="It exists once it holds a file." />
    </Dialog>
  );

  const crumbs = ["All files", ...folder.split("/").filter(Boolean)].map((name, depth, all) => (
    <span key={depth}>
      {depth > 0 && " / "}
      <Link href={linkTo(all.slice(1, depth + 1).join("/"))}>{name}</Link>
    </span>
  ));
  const actions = writable && (
    <>
      {send.isPending && <progress aria-label={`Uploading ${sending?.name}`} value={sending?.share} />}
      <Button icon={FolderPlus} onClick={() => open(newFolder)}>
        New folder
      </Button>
      <FilePicker icon={Upload} look="primary" multiple take={take}>
        Upload
      </FilePicker>
    </>
  );
  return (
    <Page
      title="Files"
      about={folder ? crumbs : "What workflows read and write. Open a file to see how it is read."}
      actions={actions}
      drop={writable ? take : undefined}
    >
      <Loaded query={files}>
        {(found) => (
          <>
            {found.length ? (
              <Listing headings={["Name", "Size", "Changed", ""]}>
                {found.map(({ path, is_folder, size, modified }) => {
                  const name = path.replace(/.*\//, "");
                  return (
                    <tr key={path}>
                      <td>
                        <span className="row">
                          {is_folder ? <Folder className="tinted amber" /> : <FileText className="muted" />}
                          {is_folder ? (
                            <Link href={linkTo(path)} className="title">
                              {name}
                            </Link>
                          ) : (
                            <button type="button" className="title" disabled={!writable} onClick={() => look(path)}>
                              {name}
                            </button>
                          )}
                        </span>
                      </td>
                      <td>{!is_folder && bytes(size)}</td>
                      <td>
                        <Ago time={modified} />
                      </td>
                      <td className="actions">
                        {!is_folder && (
                          <a
                            className="button quiet square"
                            href={urlOf(["files", ...path.split("/")], { workspace })}
                            aria-label={`Download ${name}`}
                          >
                            <Download />
                          </a>
                        )}
                        {writable && (
                          <Remove
                            what={name}
                            effect={
                              is_folder
                                ? "The folder and all that it holds are gone for good."
                                : "The file is gone for good."
                            }
                            outdates="files"
                            act={() =>
                              got(
                                api.DELETE("/api/v1/files/{path}", {
                                  params: { path: { path }, query: { workspace } },
                                }),
                              )
                            }
                          />
                        )}
                      </td>
                    </tr>
                  );
                })}
              </Listing>
            ) : (
              <Empty icon={Upload} title="No files here yet">
                {writable && <p>Drop CSV, Excel, Parquet, JSON or log files on this page.</p>}
              </Empty>
            )}
            {pager(found.map(({ path }) => path))}
          </>
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
