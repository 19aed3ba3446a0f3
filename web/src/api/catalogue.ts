/** The types of node, as the server declares them. */
import { useSuspenseQuery } from "@tanstack/react-query";
import { type Schema, shapesOf } from "../forms/schema";
import { api, got } from "./client";

export interface Input {
  name: string;
  many: boolean;
}
export interface Component {
  type: string;
  section: string;
  description: string;
  schema: Schema;
  inputs: Input[];
  /** The setting whose SQL names other nodes. */
  query?: string;
}
export type Catalogue = Map<string, Component>;

export const catalogueQuery = {
  queryKey: ["components"],
  staleTime: Number.POSITIVE_INFINITY,
  queryFn: async () => {
    const [all, header] = await Promise.all([
      got(api.GET("/api/v1/components")),
      got(api.GET("/api/v1/schema/header")),
    ]);
    const components = all.map(({ settings, ...rest }): Component => {
      const schema: Schema = settings;
      const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => ({
        name,
        ...shapesOf(field, schema)[0],
      }));
      const inputs = fields
        .filter((field) => (field.items ?? field).format === "node")
        .map(({ name, items }) => ({ name, many: !!items }));
      return { ...rest, schema, inputs, query: fields.find((field) => field.format === "query")?.name };
    });
    const catalogue: Catalogue = new Map(components.map((component) => [component.type, component]));
    return { catalogue, header: header as Schema };
  },
};

export const useCatalogue = () => useSuspenseQuery(catalogueQuery).data;
