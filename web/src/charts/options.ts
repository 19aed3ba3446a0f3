/** A picture as ECharts' options. Names reach it only through functions and text nodes, never as a template or markup. */
import type { EChartsOption, SeriesOption, XAXisComponentOption } from "echarts";
import type { Api } from "../api/client";
import { map } from "./map";
import { network } from "./network";
import { shown, tip } from "./tips";

type Picture = Api["Picture"];
type Point = (number | null)[];

export const COLOURS = [
  "#6366f1",
  "#14b8a6",
  "#f59e0b",
  "#ec4899",
  "#0ea5e9",
  "#84cc16",
  "#f97316",
  "#a855f7",
  "#ef4444",
  "#0f766e",
  "#ca8a04",
  "#94a3b8",
];
const LIGHT = { text: "#4b5565", line: "#e6e8ee", surface: "#ffffff", ramp: ["#eef2ff", "#818cf8", "#312e81"] };
const DARK = { text: "#aab3c5", line: "#2b3140", surface: "#191d27", ramp: ["#232842", "#6366f1", "#e0e7ff"] };
const compact = (value: number) =>
  value.toLocaleString(
    "en",
    Math.abs(value) >= 1e4 ? { notation: "compact", maximumSignificantDigits: 4 } : { maximumSignificantDigits: 6 },
  );

export function optionsFor(picture: Picture, isDark: boolean): EChartsOption {
  const { kind, x, y, series, measure } = picture;
  const theme = isDark ? DARK : LIGHT;
  const textStyle = { color: theme.text };
  const longest = Math.max(0, ...(x?.categories ?? []).map((name) => name.length));
  const isSideways =
    kind === "bar" && x?.scale === "category" && x.categories.length <= 20 && longest * x.categories.length > 70;

  const axis = (of: Api["Axis"] | null, isUpright: boolean, isMeasure = false): XAXisComponentOption =>
    ({
      type: of?.scale === "number" ? "value" : of?.scale,
      data: of?.scale === "category" ? of.categories : undefined,
      name: isUpright ? undefined : of?.title,
      nameLocation: "middle",
      nameGap: 28,
      splitNumber: isUpright ? 5 : 6,
      nameTextStyle: textStyle,
      inverse: isUpright && of?.scale === "category",
      scale: kind === "scatter" || !isMeasure,
      axisLine: { show: !isMeasure, lineStyle: { color: theme.line }, onZero: false },
      axisTick: { show: false },
      axisLabel: {
        ...textStyle,
        hideOverlap: true,
        width: 150,
        overflow: "truncate",
        formatter: of?.scale === "number" ? compact : of?.scale === "time" ? { day: "{d} {MMM}" } : undefined,
      },
      splitLine: { show: isMeasure || kind === "scatter", lineStyle: { color: theme.line } },
    }) as XAXisComponentOption;

  const describe = (given: unknown) => {
    const items = [given].flat() as { seriesIndex: number; dataIndex: number; color: string; percent?: number }[];
    const found = items.map((item) => ({
      ...item,
      name: series[item.seriesIndex]?.name ?? "",
      point: (series[item.seriesIndex]?.points[item.dataIndex] ?? []) as Point,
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
        value: shown(null, point[1]) + (percent ? ` (${percent}%)` : ""),
      })),
    );
  };

  const drawn = series.map(({ name, points }): SeriesOption => {
    const data = points as number[][];
    const itemStyle = { borderColor: theme.surface, borderWidth: 2, borderRadius: 4 };
    if (kind === "line")
      return {
        type: kind,
        name,
        data,
        showSymbol: points.length < 30,
        areaStyle: series.length === 1 ? { opacity: 0.08 } : undefined,
      };
    if (kind === "scatter")
      return {
        type: kind,
        name,
        data,
        symbolSize: points.length > 500 ? 4 : 8,
        itemStyle: { opacity: 0.65 },
        progressive: 0,
      };
    if (kind === "pie") {
      const label = {
        ...textStyle,
        formatter: ({ name, percent }: { name: string; percent?: number }) => `${name}  ${percent?.toFixed(1)}%`,
      };
      return {
        type: kind,
        name,
        radius: ["42%", "72%"],
        itemStyle,
        label,
        data: points.map(([at, value]) => ({ name: shown(x, at), value: value ?? 0 })),
      };
    }
    const at = kind === "heatmap" ? 2 : 1;
    const formatter = ({ dataIndex }: { dataIndex: number }) => shown(null, points[dataIndex]?.[at]);
    if (kind === "heatmap")
      return {
        type: kind,
        name,
        data,
        progressive: 0,
        itemStyle: points.length < 800 ? itemStyle : {},
        label: { show: points.length <= 60, formatter },
      };
    return {
      type: "bar",
      name,
      data,
      encode: isSideways ? { x: 1, y: 0 } : { x: 0, y: 1 },
      stack: picture.stacked ? "all" : undefined,
      barMaxWidth: 56,
      itemStyle: { borderRadius: picture.stacked ? 0 : isSideways ? [0, 3, 3, 0] : [3, 3, 0, 0] },
      label: {
        ...textStyle,
        show: !picture.stacked && points.length * series.length <= 14,
        position: isSideways ? "right" : "top",
        formatter,
      },
    };
  });

  const values = kind === "heatmap" ? (series[0]?.points.flatMap((point) => point[2] ?? []) ?? []) : [];
  const isMeasure = kind === "line" || kind === "bar";
  return {
    color: COLOURS,
    useUTC: true,
    animationDuration: 300,
    textStyle: { fontFamily: getComputedStyle(document.body).fontFamily.replaceAll('"', "'") },
    legend: {
      show: series.length > 1 && kind !== "map",
      type: "scroll",
      top: 0,
      icon: "circle",
      itemWidth: 9,
      textStyle,
      pageTextStyle: textStyle,
    },
    tooltip: {
      trigger: isMeasure ? "axis" : "item",
      axisPointer: { type: kind === "bar" ? "shadow" : "line" },
      confine: true,
      backgroundColor: theme.surface,
      borderColor: theme.line,
      formatter: describe,
    },
    series: kind === "network" ? network(picture, theme.text) : drawn,
    ...(kind === "map" && map(picture, theme)),
    ...(kind !== "pie" &&
      kind !== "map" &&
      kind !== "network" && {
        grid: {
          left: 4,
          right: kind === "heatmap" ? 76 : isSideways ? 56 : 16,
          top: series.length > 1 ? 38 : 20,
          bottom: 4,
          outerBoundsMode: "same",
          outerBoundsContain: "all",
        },
        xAxis: isSideways ? axis(y, false, true) : axis(x, false),
        yAxis: (isSideways ? axis(x, true) : axis(y, true, isMeasure)) as EChartsOption["yAxis"],
      }),
    ...(kind === "heatmap" && {
      visualMap: {
        min: Math.min(...values),
        max: Math.max(...values),
        right: 0,
        top: "middle",
        itemWidth: 10,
        itemHeight: 110,
        text: [Math.max(...values), Math.min(...values)].map((end) =>
          compact(Number.isInteger(end) ? end : Number(end.toPrecision(3))),
        ),
        textStyle,
        inRange: { color: theme.ramp },
      },
    }),
  };
}
