/** The script of a report, which draws the charts that the page holds as JSON. */
import "./ui/theme.css";
import "./ui/pages.css";
import "./ui/grid.css";
import { createRoot } from "react-dom/client";
import type { Api } from "./api/client";
import { Charts } from "./charts/Charts";

const pictures: Api["Picture"][] = JSON.parse(document.getElementById("pictures")?.textContent ?? "[]");
createRoot(document.getElementById("charts") as HTMLElement).render(<Charts pictures={pictures} />);
