import { Search } from "lucide-react";
import { memo, useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { lookOf } from "./looks";

export const DRAGGED_TYPE = "application/x-chainwf-type";
export const SEARCH = "palette-search";

export const Palette = memo(({ add }: { add: (type: string) => void }) => {
  const [typed, setTyped] = useState("");
  const wanted = typed.trim().toLowerCase().replaceAll(" ", "_");
  const all = [...useCatalogue().catalogue.values()];
  const rank = ({ type, description }: (typeof all)[number]) =>
    [
      type === wanted,
      type.startsWith(wanted),
      type.includes(wanted),
      description.toLowerCase().replaceAll(" ", "_").includes(wanted),
    ].indexOf(true);
  const found = all.filter((one) => rank(one) >= 0).sort((a, b) => rank(a) - rank(b));
  const sections = wanted ? ["Matches"] : [...new Set(all.map(({ section }) => section))];
  return (
    <aside className="palette" aria-label="Palette">
      <label className="search">
        <Search />
        <input
          id={SEARCH}
          type="search"
          aria-label="Find a node"
          placeholder="Find a node   /"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || !wanted || !found[0]) return;
            add(found[0].type);
            setTyped("");
          }}
        />
      </label>
      <div className="scrolls">
        {sections.map((section) => (
          <section key={section}>
            <h2>{found.length ? section : "No match"}</h2>
            {found
              .filter((one) => wanted || one.section === section)
              .map((one) => {
                const { Icon, tint } = lookOf(one);
                return (
                  <button
                    key={one.type}
                    type="button"
                    className={tint}
                    title={one.description.split("\n\n")[0]?.replaceAll("`", "")}
                    draggable
                    onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, one.type)}
                    onClick={() => add(one.type)}
                  >
                    <span className="glyph">
                      <Icon />
                    </span>
                    {one.type}
                  </button>
                );
              })}
          </section>
        ))}
      </div>
    </aside>
  );
});
