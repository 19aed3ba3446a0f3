import type { Api } from "../api/client";
import { number } from "../ui/format";
import { COLOURS } from "./options";

const colourOf = (place: number) => COLOURS[place % COLOURS.length];

function Node({ tree, place }: { tree: Api["Tree"]; place: number }) {
  const { test, column, weights, hidden } = tree.forks[place] as Api["Fork"];
  const children = tree.forks.flatMap((fork, index) => (fork.parent === place ? [index] : []));
  const [total, most] = [weights.reduce((a, b) => a + b), Math.max(...weights)];
  const counts = weights.flatMap((weight, index) => (weight ? [`${tree.classes[index]}: ${number(weight)}`] : []));
  return (
    <li>
      {test && <code title={test}>{test}</code>}
      <div className={children.length ? "fork" : "fork leaf"} title={counts.join("\n")}>
        <b>{children.length ? column : tree.classes[weights.indexOf(most)]}</b>
        <small>
          {number(Math.round(total))} rows{!children.length && `, ${Math.round((100 * most) / total)}%`}
          {hidden > 0 && `; ${number(hidden)} more nodes`}
        </small>
        <span>
          {weights.map((weight, index) => (
            <i key={index} style={{ flexGrow: weight / total, background: colourOf(index) }} />
          ))}
        </span>
      </div>
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Node key={child} tree={tree} place={child} />
          ))}
        </ul>
      )}
    </li>
  );
}

/** Nested lists, which a screen reader can walk too. */
export function DecisionTree({ tree, title }: { tree: Api["Tree"]; title: string }) {
  return (
    <>
      <p className="classes">
        {tree.classes.slice(0, COLOURS.length).map((name, place) => (
          <small key={name}>
            <i style={{ background: colourOf(place) }} /> {name}
          </small>
        ))}
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <section className="decisions" aria-label={title} tabIndex={0}>
        <ul>
          <Node tree={tree} place={0} />
        </ul>
      </section>
    </>
  );
}
