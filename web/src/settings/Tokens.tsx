import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { api, got } from "../api/client";
import { Ago, TextField } from "../ui/controls";
import { useDialog } from "../ui/Dialog";
import { Remove } from "../ui/Remove";
import { Part, Secret } from "./Part";

export function Tokens() {
  const query = useQuery({ queryKey: ["tokens"], queryFn: () => got(api.GET("/api/v1/tokens")) });
  const [dialog, open] = useDialog();
  const fields = (
    <>
      <TextField label="What it is for" name="label" required />
      <TextField label="Days until it expires" name="days" type="number" min={1} placeholder="never" />
    </>
  );

  async function act(field: (name: string) => string) {
    const { token } = await got(
      api.POST("/api/v1/tokens", { body: { label: field("label"), days: Number(field("days")) || null } }),
    );
    open((close) => (
      <Secret title="Your new token" about="Copy it now. It is not shown again." value={token} close={close} />
    ));
  }

  return (
    <>
      <Part
        about="A program that sends a token as Authorization: Bearer has all its user's rights."
        query={query}
        empty={[KeyRound, "No tokens yet"]}
        adding={{ title: "New token", fields, act }}
        headings={["For", "User", "Created", "Expires", ""]}
        row={({ id, label, user, created, expires }) => (
          <tr key={id}>
            <td>
              <b>{label || id}</b>
            </td>
            <td>{user}</td>
            <td>
              <Ago time={created} />
            </td>
            <td>{expires?.slice(0, 10) ?? "never"}</td>
            <td className="actions">
              <Remove
                what={`the token ${label || id}`}
                effect="It stops working at once."
                outdates="tokens"
                act={() => got(api.DELETE("/api/v1/tokens/{id}", { params: { path: { id } } }))}
              />
            </td>
          </tr>
        )}
      />
      {dialog}
    </>
  );
}
