import type { Api } from "../api/client";
import { useParameters } from "../api/parameters";
import { type Doc, mapping, scalar } from "../document/parsing";
import { TextField } from "../ui/controls";

export function parametersOf(doc: Doc) {
  return [...mapping(doc.root.get("params"))].map(([name, given]) => {
    const settings = given instanceof Map ? given : new Map([["default", given]]);
    const usual = settings.get("default") ?? settings.get("expression") ?? settings.get("sample");
    return {
      name,
      usual: scalar(usual),
      required: usual === undefined,
      type: scalar(settings.get("type")),
      about: scalar(settings.get("description")),
    };
  });
}

/** A field named `$NAME` for each parameter. An empty one stands for the default. */
export function Parameters({ doc, values = {} }: { doc: Doc; values?: Api["Run"]["params"] }) {
  const ofWorkspace = new Map(useParameters().data);
  return parametersOf(doc).map(({ name, type, about, ...own }) => {
    const [usual, required] = [ofWorkspace.get(name) ?? own.usual, own.required && !ofWorkspace.has(name)];
    const value = Object.hasOwn(values, name) ? String(values[name]) : "";
    return (
      <TextField
        key={name}
        label={name}
        name={`$${name}`}
        // A date field would drop a value that is written otherwise.
        type={type === "date" && /^(\d{4}-\d\d-\d\d)?$/.test(value) ? "date" : "text"}
        defaultValue={value}
        placeholder={usual}
        required={required}
        hint={about || (type === "date" && usual ? `If empty: ${usual}` : type)}
      />
    );
  });
}
