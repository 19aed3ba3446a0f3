import { useQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { api, got } from "../api/client";
import { PAGE, usePages } from "../ui/Page";
import { Part } from "./Part";

export function Audit() {
  const { start, pager } = usePages<number>();
  const query = useQuery({
    queryKey: ["audit", start],
    queryFn: () => got(api.GET("/api/v1/audit", { params: { query: { before: start, limit: PAGE } } })),
  });
  return (
    <>
      <Part
        about="Who changed what, the newest first."
        query={query}
        empty={[ScrollText, "Nothing earlier"]}
        headings={["Time", "User", "Action", "Workspace", "Subject"]}
        row={({ id, time, user, action, workspace, subject }) => (
          <tr key={id}>
            {[new Date(time).toLocaleString(), user, action, workspace, subject].map((text, place) => (
              <td key={place}>{text}</td>
            ))}
          </tr>
        )}
      />
      {pager(query.data?.map(({ id }) => id) ?? [])}
    </>
  );
}
