import "./plot.css";
import { BarChart, FunnelChart, GraphChart, HeatmapChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import {
  GeoComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import * as echarts from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { type KeyboardEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import type { Api } from "../api/client";
import { useDark } from "../shell/theme";
import { isSideways, neededSize } from "./axes";
import { themeFor } from "./colours";
import { Legend } from "./Legend";
import { type Choices, choicesName, choicesOf, type Mark, marksOf, nearestMark } from "./marks";
import { edgeAt } from "./network";
import { optionsFor } from "./options";

echarts.use([BarChart, FunnelChart, GraphChart, HeatmapChart, LineChart, PieChart, ScatterChart]);
echarts.use([
  GeoComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  SVGRenderer,
]);

export interface Picking {
  picked?: Choices;
  pick?: (choices: Choices) => void;
}

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

export function Plot({ picture, picked, pick }: { picture: Api["Picture"] } & Picking) {
  const [frame, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const chart = useRef<echarts.ECharts>(null);
  const [[width, height], setSize] = useState<[number, number]>([0, 0]);
  const [hidden, setHidden] = useState<string[]>([]);
  const [visited, setVisited] = useState<[number, string]>([-1, ""]);
  const theme = themeFor(useDark());
  const { minWidth = 0, minHeight = 0 } = neededSize(picture, width);

  function choose(mark?: Mark) {
    const choices = mark && choicesOf(picture, mark);
    if (choices) pick?.(choices);
  }
  /** A line is thin and a bar may be tiny, so a click anywhere over their place counts. */
  const isNear = (shape?: string) => picture.kind === "line" || (picture.kind === "bar" && shape !== "rect");
  const clickMark = useEffectEvent(({ seriesIndex = 0, dataIndex, dataType, event }: echarts.ECElementEvent) => {
    if (isNear(event?.target?.type) || dataType === "node") return;
    choose(dataType === "edge" ? edgeAt(picture, dataIndex) : { series: seriesIndex, point: dataIndex });
  });
  const clickNear = useEffectEvent(({ target, offsetX, offsetY }: echarts.ElementEvent) => {
    if (!isNear(target?.type) || !chart.current?.containPixel("grid", [offsetX, offsetY])) return;
    const [across = 0, down = 0] = chart.current.convertFromPixel("grid", [offsetX, offsetY]);
    choose(nearestMark(picture, isSideways(picture, width) ? down : across));
  });
  function press(event: KeyboardEvent) {
    const [step, marks] = [STEPS[event.key], marksOf(picture)];
    if (event.key === "Enter") choose(marks[visited[0]]);
    if (!step) return;
    event.preventDefault();
    const place = Math.max(0, Math.min(visited[0] + step, marks.length - 1));
    const mark = marks[place] as Mark;
    setVisited([place, choicesName(choicesOf(picture, mark) ?? {})]);
    chart.current?.dispatchAction({ type: "showTip", seriesIndex: mark.series, dataIndex: mark.point });
    if (minHeight > height) frame.current?.scrollTo({ top: (minHeight * place) / marks.length - height / 2 });
  }

  useEffect(() => {
    const [made, box] = [echarts.init(canvas.current, null, { renderer: "svg" }), frame.current as HTMLElement];
    const observer = new ResizeObserver(() => setSize([box.clientWidth, box.clientHeight]));
    observer.observe(box);
    made.on("click", (event) => clickMark(event));
    made.getZr().on("click", (event) => clickNear(event));
    chart.current = made;
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, [frame, canvas]);
  useEffect(() => {
    if (!width || !height) return;
    const size = { width: Math.max(width, minWidth), height: Math.max(height, minHeight) };
    chart.current?.resize(size);
    chart.current?.setOption(optionsFor(picture, { theme, picked, ...size }, minHeight > height, hidden), true);
  }, [picture, picked, theme, hidden, width, height, minWidth, minHeight]);

  const keys = `The arrow keys move through it${pick ? ", and Enter filters the other charts" : ""}.`;
  return (
    <div className="plotting">
      <Legend picture={picture} theme={theme} hidden={hidden} hide={setHidden} />
      <div className="plot">
        <div
          ref={frame}
          className={minHeight > height || minWidth > width ? "frame longer" : "frame"}
          role="img"
          aria-label={`A ${picture.kind} chart: ${picture.title}`}
          aria-description={keys}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: It takes the arrow keys.
          tabIndex={0}
          onKeyDown={press}
          onBlur={() => {
            setVisited([-1, ""]);
            chart.current?.dispatchAction({ type: "hideTip" });
          }}
        >
          <div ref={canvas} style={{ width: Math.max(width, minWidth), height: Math.max(height, minHeight) }} />
        </div>
        {visited[1] && <output>{visited[1]}</output>}
      </div>
      {height > 0 && (minHeight > height || minWidth > width) && <small className="more">Scroll for more</small>}
    </div>
  );
}
