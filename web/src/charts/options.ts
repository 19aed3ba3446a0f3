/** A picture as ECharts' options. Names reach it only through functions and text nodes, never as a template or markup. */
import type { EChartsOption } from "echarts";
import type { Api } from "../api/client";
import { axesFor, type Setting } from "./axes";
import { colourAt, scaleOf } from "./colours";
import { map } from "./map";
import { network } from "./network";
import { seriesFor } from "./series";
import { shown, tip } from "./tips";

type Picture = Api["Picture"];
interface Hovered {
  seriesIndex: number;
  dataIndex: number;
  color: string;
  percent?: number;
}

function tipFor({ kind, x, y, series, measure }: Picture, items: Hovered[]): HTMLElement {
  const found = items.map((item) => ({
    ...item,
    name: series[item.seriesIndex]?.name ?? "",
    point: series[item.seriesIndex]?.points[item.dataIndex] ?? [],
  }));
  const [a, b, c] = found[0]?.point ?? [];
  const across = [
    { label: x?.title ?? "", value: shown(x, a) },
    { label: y?.title ?? "", value: shown(y, b) },
  ];
  if (kind === "scatter") return tip(series.length > 1 ? (found[0]?.name ?? "") : "", across);
  if (kind === "heatmap") return tip("", [...across, { label: measure, value: shown(null, c) }]);
  return tip(
    shown(x, a),
    found.map(({ name, point, color, percent }) => ({
      label: name,
      colour: color,
      value: shown(null, point[1]) + (percent && kind === "pie" ? ` (${percent}%)` : ""),
    })),
  );
}

function marksFor(picture: Picture, setting: Setting, scrolls: boolean): EChartsOption {
  if (picture.kind === "map") return map(picture, setting);
  if (picture.kind === "network") return { series: network(picture, setting.theme.text) };
  const series = seriesFor(picture, setting);
  if (picture.kind === "pie" || picture.kind === "funnel") return { series };
  const plot = { series, ...axesFor(picture, setting, scrolls) };
  if (picture.kind !== "heatmap") return plot;
  const { ramp, min, max } = scaleOf(picture, setting.theme);
  return { ...plot, visualMap: { show: false, min, max, inRange: { color: ramp } } };
}

/** `hidden` are the names of series that the legend has switched off. */
export function optionsFor(picture: Picture, setting: Setting, scrolls: boolean, hidden: string[]): EChartsOption {
  const { kind, series } = picture;
  const selected = Object.fromEntries(series.map(({ name }, number) => [number, !hidden.includes(name)]));
  return {
    color: series.map((_, number) => colourAt(picture, number)),
    useUTC: true,
    animation: false,
    textStyle: { fontFamily: getComputedStyle(document.body).fontFamily.replaceAll('"', "'") },
    legend: { show: false, selected },
    tooltip: {
      trigger: kind === "line" || kind === "bar" ? "axis" : "item",
      axisPointer: { type: kind === "bar" ? "shadow" : "line" },
      confine: true,
      backgroundColor: setting.theme.surface,
      borderColor: setting.theme.line,
      formatter: (given) => tipFor(picture, [given].flat() as Hovered[]),
    },
    ...marksFor(picture, setting, scrolls),
  };
}
