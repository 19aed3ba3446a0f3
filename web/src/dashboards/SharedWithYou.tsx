import { useQuery } from "@tanstack/react-query";
import { Share2 } from "lucide-react";
import { api, got, PREFIX } from "../api/client";
import { Ago } from "../ui/controls";

export function SharedWithYou({ containing }: { containing: string }) {
  const { data } = useQuery({ queryKey: ["dashboards", "shared"], queryFn: () => got(api.GET("/api/v1/shared")) });
  const shares = data?.filter(({ dashboard }) => dashboard.toLowerCase().includes(containing.toLowerCase()));
  if (!shares?.length) return null;
  return (
    <section className="tiles" aria-label="Shared with you">
      {shares.map(({ id, dashboard, author, created }) => (
        <article key={id} className="card tile teal">
          <span className="glyph">
            <Share2 />
          </span>
          <h2>
            <a href={`${PREFIX}/shared/${id}`} className="title">
              {dashboard}
            </a>
          </h2>
          <p className="muted">
            Shared with you by {author}, <Ago time={created} />
          </p>
        </article>
      ))}
    </section>
  );
}
