import type { Api } from "../api/client";
import { typeName } from "../ui/DataGrid";
import { number } from "../ui/format";

const FIGURES = ["distinct", "min", "max", "mean", "median"] as const;

export function Profile({ columns }: { columns: Api["ColumnProfile"][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, so the keyboard must reach it.
    <section className="grid" aria-label="Profile" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <td />
            {["column", "type", "filled", "missing", ...FIGURES].map((name, index) => (
              <th key={name} className={index > 2 ? "numbers" : ""}>
                {name}
              </th>
            ))}
            <td className="rest" />
          </tr>
        </thead>
        <tbody>
          {columns.map((column, index) => (
            <tr key={column.column}>
              <td>{index + 1}</td>
              <th scope="row">{column.column}</th>
              <td className="muted">{typeName(column.type)}</td>
              <td>
                <progress
                  aria-label={`Filled share of ${column.column}`}
                  value={column.rows - column.nulls}
                  max={column.rows || 1}
                />
              </td>
              {[column.nulls, ...FIGURES.map((name) => column[name])].map((figure, place) => (
                <td key={place} className="numbers">
                  {typeof figure === "number" ? number(figure) : figure}
                </td>
              ))}
              <td />
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
