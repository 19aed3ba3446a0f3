import { type ComponentProps, lazy, Suspense } from "react";
import { Loading } from "../ui/states";

const Charts = lazy(async () => ({ default: (await import("./Charts")).Charts }));

/** ECharts is large, so it is fetched for the first chart. */
export function LazyCharts(props: ComponentProps<typeof Charts>) {
  return (
    <Suspense fallback={<Loading />}>
      <Charts {...props} />
    </Suspense>
  );
}
