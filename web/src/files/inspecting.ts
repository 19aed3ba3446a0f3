import { type Api, api, got } from "../api/client";

export const inspect = (workspace: string, path: string, settings: unknown) =>
  got(
    api.POST("/api/v1/inspect", {
      params: { query: { workspace } },
      body: { path, settings: settings as Api["ToInspect"]["settings"] },
    }),
  );
