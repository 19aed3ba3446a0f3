import { createContext, use } from "react";
import type { Api } from "../api/client";

export interface Session {
  me: Api["User"];
  workspace: string;
  writable: boolean;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error("nobody is signed in");
  return session;
}
