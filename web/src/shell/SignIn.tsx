import { api, got, PREFIX, urlOf, useAction } from "../api/client";
import { Button, TextField } from "../ui/controls";
import { sentence } from "../ui/format";
import { Alert } from "../ui/states";
import logo from "./logo.svg";

export const WAYS = (document.documentElement.dataset.ways ?? "password").split(" ");

async function signIn(fields: FormData) {
  await got(
    api.POST("/api/v1/sign-in", {
      body: { name: String(fields.get("name")), password: String(fields.get("password")) },
    }),
  );
  location.replace(location.pathname + (location.search === "?link=spent" ? "" : location.search));
}

export function SignIn() {
  const action = useAction(signIn, undefined, true);
  return (
    <main className="sign-in">
      <title>Sign in · chainwf</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate(new FormData(event.currentTarget));
        }}
      >
        <img src={logo} alt="" />
        <h1>Sign in to chainwf</h1>
        {location.search === "?link=spent" && <Alert kind="warning">That link was used already, or is too old.</Alert>}
        {WAYS.includes("oidc") && (
          <a
            className="button primary"
            href={urlOf(["sign-in", "oidc"], { page: location.pathname.slice(PREFIX.length) + location.search })}
          >
            Use single sign-on
          </a>
        )}
        {WAYS.includes("password") && (
          <>
            <TextField label="Name" name="name" autoComplete="username" required autoFocus />
            <TextField label="Password" name="password" type="password" autoComplete="current-password" required />
            {action.error && <Alert>{sentence(action.error.message)}</Alert>}
            <Button type="submit" look={WAYS.includes("oidc") ? undefined : "primary"} disabled={action.isPending}>
              Sign in
            </Button>
            <p className="hint">
              No password yet? Open the link that <code>chainwf serve</code> printed, or ask an admin for one.
            </p>
          </>
        )}
      </form>
    </main>
  );
}
