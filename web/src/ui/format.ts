export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name: string) => sentence(name.replaceAll("_", " "));

export function number(value: number): string {
  return value.toLocaleString(
    "en",
    Math.abs(value) >= 100 ? { maximumFractionDigits: 2 } : { maximumSignificantDigits: 4 },
  );
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log10(size || 1) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function ago(instant: string): string {
  const minutes = (Date.now() - Date.parse(instant)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  return minutes < 1440
    ? `${Math.floor(minutes / 60)} h ago`
    : new Date(instant).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** A time as the clock in its own zone shows it. */
export function wallTime(instant: string): string {
  const options = { timeZone: "UTC", weekday: "short", day: "numeric", month: "short", year: "numeric" } as const;
  return `${new Date(instant.slice(0, 10)).toLocaleDateString("en-GB", options)}, ${instant.slice(11, 19).replace(/:00$/, "")}`;
}
