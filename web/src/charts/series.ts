/** The marks of lines, bars, pies, funnels, scatter plots and heatmaps. */
import type { SeriesOption } from "echarts";
import type { Api } from "../api/client";
import { innerWidth, isSideways, type Setting } from "./axes";
import { colourAt, inkOn, scaleOf } from "./colours";
import { brief, widthOf } from "./labels";
import { isPassedOver } from "./marks";

type Picture = Api["Picture"];
type Draw = (picture: Picture, number: number, setting: Setting) => SeriesOption;

const FAINT = 0.22;
const MARKED = "#dc2626";

const percent = (share: number) => `${Math.round(100 * share)}%`;
const pointsOf = (picture: Picture, number: number) => (picture.series[number]?.points ?? []) as number[][];

function items(picture: Picture, series: number, { picked }: Setting) {
  return pointsOf(picture, series).map((value, point) => ({
    value,
    itemStyle: isPassedOver(picture, { series, point }, picked) ? { opacity: FAINT } : {},
  }));
}

const line: Draw = (picture, number, { picked }) => {
  const points = pointsOf(picture, number);
  const isChosen = (point: number) => !!picked && !isPassedOver(picture, { series: number, point }, picked);
  const isDotted = points.length < 30;
  return {
    type: "line",
    showSymbol: isDotted || !!picked,
    showAllSymbol: true,
    symbol: "circle",
    areaStyle: picture.series.length === 1 && !picture.series[0]?.band ? { opacity: 0.08 } : undefined,
    data: points.map((value, point) => ({ value, symbolSize: isChosen(point) ? 11 : isDotted ? 5 : 0 })),
  };
};

const scatter: Draw = (picture, number, setting) => ({
  type: "scatter",
  data: items(picture, number, setting),
  symbolSize: pointsOf(picture, number).length > 500 ? 4 : 8,
  itemStyle: { opacity: 0.7 },
  progressive: 0,
});

const pie: Draw = (picture, number, setting) => ({
  type: "pie",
  radius: ["52%", "90%"],
  label: { show: false },
  itemStyle: { borderColor: setting.theme.surface, borderWidth: 1.5, borderRadius: 3 },
  data: items(picture, number, setting).map(({ value: [place = 0, value], itemStyle }) => ({
    value: value ?? 0,
    itemStyle: { ...itemStyle, color: colourAt(picture, place) },
  })),
});

const heatmap: Draw = (picture, number, setting) => {
  const { theme, width, height } = setting;
  const { ramp, min, max } = scaleOf(picture, theme);
  // Three digits of the largest value, since the smallest would otherwise have the longest label.
  const decimals = Math.max(0, Math.min(20, 2 - Math.floor(Math.log10(Math.max(-min, max)))));
  const labels = pointsOf(picture, number).map(([, , value = 0]) =>
    picture.in_percent ? percent(value) : brief(Number(value.toFixed(decimals)) || value),
  );
  const across = innerWidth(picture, width) / (picture.x?.categories.length ?? 1);
  const down = (height - 50) / (picture.y?.categories.length ?? 1);
  return {
    type: "heatmap",
    progressive: 0,
    itemStyle: { borderColor: theme.surface, borderWidth: Math.min(across, down) > 9 ? 1.5 : 0, borderRadius: 2 },
    label: {
      show: widthOf(labels) <= across && down >= 15,
      formatter: ({ dataIndex }) => labels[dataIndex] ?? "",
    },
    data: items(picture, number, setting).map(({ value, itemStyle }) => ({
      value,
      itemStyle,
      label: { color: inkOn(ramp, ((value[2] ?? 0) - min) / (max - min)) },
    })),
  };
};

const bar: Draw = (picture, number, setting) => {
  const { x, series, stacked } = picture;
  const lies = isSideways(picture, setting.width);
  const labels = series.map(({ points }) => points.map(([, value]) => (value == null ? "" : brief(value))));
  const places = x?.categories.length || Number.POSITIVE_INFINITY;
  const room = (lies ? setting.height - 30 : innerWidth(picture, setting.width)) / places / series.length;
  const hasRoom = series.length > 1 ? 0.8 * room : room;
  return {
    type: "bar",
    data: items(picture, number, setting),
    encode: lies ? { x: 1, y: 0 } : { x: 0, y: 1 },
    stack: stacked ? "all" : undefined,
    barMaxWidth: 56,
    barMinWidth: 1,
    barCategoryGap: "22%",
    itemStyle: { borderRadius: stacked ? 0 : lies ? [0, 3, 3, 0] : [3, 3, 0, 0] },
    label: {
      color: setting.theme.text,
      show: (!stacked || series.length === 1) && hasRoom >= (lies ? 12 : widthOf(labels.flat()) + 2),
      position: lies ? "right" : "top",
      formatter: ({ dataIndex }) => labels[number]?.[dataIndex] ?? "",
    },
  };
};

const funnel: Draw = (picture, number, setting) => {
  const points = pointsOf(picture, number);
  const first = points[0]?.[1] || 1;
  const label = ([place = 0, value = 0]: number[] = []) =>
    `${picture.x?.categories[place]}: ${brief(value)} (${percent(value / first)})`;
  return {
    type: "funnel",
    sort: "none",
    min: 0,
    gap: 3,
    left: 8,
    right: Math.min(widthOf(points.map(label)) + 40, setting.width / 2),
    top: 8,
    bottom: 8,
    label: { position: "right", color: setting.theme.text, formatter: ({ dataIndex }) => label(points[dataIndex]) },
    data: items(picture, number, setting).map(({ value: [, value], itemStyle }) => ({
      value: value ?? 0,
      itemStyle: { ...itemStyle, borderWidth: 0, color: colourAt(picture, 0) },
    })),
  };
};

/** A line's band and its marked points. They come after all lines, and take no pointer. */
function adornments(picture: Picture, number: number): SeriesOption[] {
  const { band = [], marks = [], points = [] } = picture.series[number] ?? {};
  const quiet = { name: `${number}`, silent: true, tooltip: { show: false } };
  const edge = {
    ...quiet,
    type: "line",
    stack: `band${number}`,
    stackStrategy: "all",
    symbol: "none",
    lineStyle: { width: 0 },
  } as const;
  const lows = band.map(([place, low]) => [place, low] as number[]);
  const widths = band.map(([place, low, high]) => [place, (high ?? 0) - (low ?? 0)] as number[]);
  const areaStyle = { color: colourAt(picture, number), opacity: 0.18 };
  const marked = new Set<unknown>(marks);
  const data = points.filter(([place]) => marked.has(place)) as number[][];
  return [
    ...(band.length
      ? [
          { ...edge, data: lows },
          { ...edge, data: widths, areaStyle },
        ]
      : []),
    ...(data.length
      ? [{ ...quiet, type: "scatter", data, symbolSize: 9, z: 5, itemStyle: { color: MARKED, opacity: 1 } } as const]
      : []),
  ];
}

const DRAWS: Record<string, Draw> = { line, scatter, pie, heatmap, bar, funnel };

export function seriesFor(picture: Picture, setting: Setting): SeriesOption[] {
  const draw = DRAWS[picture.kind] ?? bar;
  return [
    ...picture.series.map((_, number) => ({ ...draw(picture, number, setting), name: `${number}` })),
    ...picture.series.flatMap((_, number) => adornments(picture, number)),
  ];
}
