import { BarChart, GraphChart, HeatmapChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import {
  GeoComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import * as echarts from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { useEffect, useRef } from "react";
import type { Api } from "../api/client";
import { useDark } from "../shell/theme";
import { optionsFor } from "./options";

echarts.use([BarChart, GraphChart, HeatmapChart, LineChart, PieChart, ScatterChart]);
echarts.use([
  GeoComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  SVGRenderer,
]);

export function Plot({ picture }: { picture: Api["Picture"] }) {
  const [box, chart] = [useRef<HTMLDivElement>(null), useRef<echarts.ECharts>(null)];
  const isDark = useDark();
  useEffect(() => {
    const made = echarts.init(box.current, null, { renderer: "svg" });
    const observer = new ResizeObserver(() => made.resize());
    observer.observe(made.getDom());
    chart.current = made;
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, [box, chart]);
  useEffect(() => {
    chart.current?.setOption(optionsFor(picture, isDark), true);
  }, [chart, picture, isDark]);
  return (
    <div className="plot">
      <div ref={box} role="img" aria-label={`A ${picture.kind} chart: ${picture.title}`} />
    </div>
  );
}
