import { KeyRound } from "lucide-react";
import { useState } from "react";
import { PREFIX, urlOf } from "../api/client";
import { TokenDialog } from "../settings/TokenDialog";
import { useSession } from "../shell/session";
import { Button } from "../ui/controls";
import { useDialog } from "../ui/Dialog";

export function Sending({ log }: { log: string }) {
  const { workspace, writable } = useSession();
  const [dialog, open] = useDialog();
  const [token, setToken] = useState("");
  const address = location.origin + urlOf(["logs", log], { workspace });
  return (
    <section className="card sending">
      <h2>1. Give the sender a token</h2>
      <p className="muted">
        {token ? "Copy it now. It is not shown again." : `It can send to ${log}, and can do nothing else.`}
      </p>
      {token ? (
        <pre>export CHAINWF_TOKEN={token}</pre>
      ) : (
        <Button
          icon={KeyRound}
          disabled={!writable}
          onClick={() => open((close) => <TokenDialog log={log} made={setToken} close={close} />)}
        >
          Make a token
        </Button>
      )}
      <h2>2. Send records</h2>
      <p className="muted">Post JSON, MessagePack or lines of text. Fluent Bit and Vector post to the same address.</p>
      <pre>{`curl -H "Authorization: Bearer $CHAINWF_TOKEN" --data-binary @app.jsonl "${address}"`}</pre>
      <p className="muted">Or keep sending a file as it grows:</p>
      <pre>{`chainwf logs ship /var/log/app.log --log ${log} --url ${location.origin}${PREFIX} --workspace ${workspace}`}</pre>
      {dialog}
    </section>
  );
}
