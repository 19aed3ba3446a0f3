import type { LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useRef } from "react";
import { ago } from "./format";

interface ButtonProps extends ComponentProps<"button"> {
  icon?: LucideIcon;
  look?: "primary" | "quiet" | "danger";
  /** Names a button that shows only its icon. */
  label?: string;
}

export function Button({ icon: Icon, look, label, children, ...rest }: ButtonProps) {
  const className = `button ${look ?? (children ? "" : "quiet")} ${children ? "" : "square"}`;
  return (
    <button type="button" className={className} aria-label={label} title={label} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function FilePicker({
  take,
  multiple,
  accept,
  ...button
}: ButtonProps & { take: (files: File[]) => void; multiple?: boolean; accept?: string }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...button} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        multiple={multiple}
        accept={accept}
        onChange={({ target }) => {
          take([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}

export function Labelled({
  label,
  hint,
  children,
}: {
  label: string;
  hint?: ReactNode;
  children: (id: string) => ReactNode;
}) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children(id)}
      {hint && <p className="hint">{hint}</p>}
    </div>
  );
}

export function TextField({ label, hint, ...rest }: { label: string; hint?: ReactNode } & ComponentProps<"input">) {
  return (
    <Labelled label={label} hint={hint}>
      {(id) => <input id={id} autoComplete="off" {...rest} />}
    </Labelled>
  );
}

export function Options({ of }: { of: readonly string[] }) {
  return of.map((option) => <option key={option}>{option}</option>);
}

export function SelectField({
  label,
  options,
  hint,
  ...rest
}: { label: string; options: readonly string[]; hint?: string } & ComponentProps<"select">) {
  return (
    <Labelled label={label} hint={hint}>
      {(id) => (
        <select id={id} {...rest}>
          <Options of={options} />
        </select>
      )}
    </Labelled>
  );
}

export function Check({ label, ...rest }: { label: ReactNode } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} />
      {label}
    </label>
  );
}

interface TabsProps<Name extends string> {
  names: readonly Name[];
  chosen: Name;
  choose: (name: Name) => void;
  counts?: Partial<Record<Name, number>>;
  children?: ReactNode;
}

export function Tabs<Name extends string>({ names, chosen, choose, counts, children }: TabsProps<Name>) {
  return (
    <div className="tabs">
      <div role="tablist">
        {names.map((name) => (
          <button key={name} type="button" role="tab" aria-selected={name === chosen} onClick={() => choose(name)}>
            {name}
            {!!counts?.[name] && <span className="count">{counts[name]}</span>}
          </button>
        ))}
      </div>
      {children}
    </div>
  );
}

export function Ago({ time }: { time: string | null }) {
  return (
    time && (
      <time dateTime={time} title={new Date(time).toLocaleString()}>
        {ago(time)}
      </time>
    )
  );
}

/** The server marks code in its descriptions with backticks. */
export function Prose({ text }: { text: string }) {
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
