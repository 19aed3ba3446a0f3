import { useQuery } from "@tanstack/react-query";
import { api, got } from "./client";

export const useConnections = (workspace: string, enabled = true) =>
  useQuery({
    queryKey: ["connections", workspace],
    enabled,
    queryFn: () => got(api.GET("/api/v1/connections", { params: { query: { workspace } } })),
  });
