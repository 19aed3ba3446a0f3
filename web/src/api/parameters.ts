import { useQuery } from "@tanstack/react-query";
import { useSession } from "../shell/session";
import { api, got } from "./client";

/** The workspace's own defaults, as pairs of a name and a value. */
export function useParameters() {
  const { workspace } = useSession();
  return useQuery({
    queryKey: ["parameters", workspace],
    queryFn: async () => Object.entries(await got(api.GET("/api/v1/params", { params: { query: { workspace } } }))),
  });
}
