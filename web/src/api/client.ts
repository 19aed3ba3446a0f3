import { MutationCache, QueryClient, useMutation } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { toast } from "../ui/toasts";
import type { components, paths } from "./schema";

export type Api = components["schemas"];

export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly problems: Api["Problem"][],
    message: string,
  ) {
    super(message);
  }
}

/** The path under which the server is reached, if that is not the root. */
export const PREFIX = globalThis.document?.documentElement.dataset.prefix ?? "";

export const api = createClient<paths>({ baseUrl: PREFIX });
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  mutationCache: new MutationCache({
    onError: (error, _given, _context, action) => !action.meta?.quiet && toast(error.message, "error"),
  }),
});

export function refusal(status: number, body: unknown): Refused {
  if (status === 401) queries.setQueryData(["me"], null);
  const { error = `The server answered ${status}.`, problems = [] } = Object(body) as Partial<Api["Failure"]>;
  return new Refused(status, problems, error);
}

export const UNREACHABLE = "The server cannot be reached.";

/** A reply's data, or else `Refused`. */
export async function got<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => Promise.reject(new Refused(0, [], UNREACHABLE)));
  if (!response.ok) throw refusal(response.status, error);
  return data as T;
}

/** A change on the server, after which the queries that start with `outdates` are asked again. A failure is a toast, unless `quiet`. */
export function useAction<Given = void, Result = unknown>(
  act: (given: Given) => Promise<Result>,
  outdates?: string,
  quiet = false,
) {
  const onSuccess = () => outdates && queries.invalidateQueries({ queryKey: [outdates] });
  return useMutation({ mutationFn: act, onSuccess, meta: { quiet } });
}

/** For links, which the typed client does not make. */
export function urlOf(parts: string[], query: Record<string, string> = {}): string {
  return `${PREFIX}/api/v1/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`;
}
