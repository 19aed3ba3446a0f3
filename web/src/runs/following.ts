import { useEffect, useState } from "react";
import { type Api, urlOf } from "../api/client";
import { hasEnded } from "./State";

export interface Followed {
  run?: Api["Run"];
  log: Api["LogLine"][];
  isLost?: boolean;
}

const NOTHING: Followed = { log: [] };

/** A run and its log, live. The browser reconnects by itself, and goes on from the last line. */
export function useRun(id: string | undefined): Followed {
  const [state, setState] = useState<Followed & { id?: string }>(NOTHING);
  useEffect(() => {
    if (!id) return;
    const events = new EventSource(urlOf(["runs", id, "events"]));
    const now: Followed = { log: [] };
    let timer: number | undefined;
    const show = () => {
      timer ??= setTimeout(() => {
        timer = undefined;
        setState({ ...now, log: [...now.log], id });
      }, 20);
    };
    events.addEventListener("log", (event) => {
      now.log.push(JSON.parse(event.data));
      show();
    });
    events.addEventListener("run", (event) => {
      const run: Api["Run"] = JSON.parse(event.data);
      Object.assign(now, { run, isLost: false });
      if (hasEnded(run)) events.close();
      show();
    });
    events.addEventListener("error", () => {
      now.isLost = true;
      show();
    });
    return () => {
      events.close();
      clearTimeout(timer);
    };
  }, [id]);
  return state.id === id ? state : NOTHING;
}
