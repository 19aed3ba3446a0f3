import { Moon, Sun } from "lucide-react";
import { PREFIX } from "../api/client";
import { switchTheme, useDark } from "../shell/theme";
import { Button } from "../ui/controls";
import { Page } from "../ui/Page";
import { useBoard } from "./BoardView";
import { Dashboard, zoneNote } from "./Dashboard";

/** One dashboard, with nothing of its workspace round it. */
export default function SharedPage({ share, isSignedIn }: { share: string; isSignedIn?: boolean }) {
  const state = useBoard({ route: "/shared/{key}", path: { key: share } });
  const isDark = useDark();
  const actions = (
    <>
      {isSignedIn && (
        <a href={`${PREFIX}/`} className="button">
          Your workspace
        </a>
      )}
      <Button icon={isDark ? Sun : Moon} label={isDark ? "Light theme" : "Dark theme"} onClick={switchTheme} />
    </>
  );
  return (
    <main className="shared">
      <Page
        title={state.board?.title ?? "Shared dashboard"}
        about={state.board && `Shared with you.${zoneNote(state.board)}`}
        actions={actions}
      >
        <Dashboard state={state} />
      </Page>
    </main>
  );
}
