/** What each kind of connection asks for, and how that becomes its URL. */

export interface Part {
  name: string;
  label: string;
  required?: boolean;
  secret?: boolean;
  placeholder?: string;
  /** The first is the default. */
  choices?: string[];
  /** In sixths of the form's width. */
  width?: 2 | 3 | 4;
}
type Values = (name: string) => string;
export interface Kind {
  label: string;
  /** The schemes of the stored connections that are taken to be of this kind. */
  schemes: string[];
  about?: string;
  parts: Part[];
  url: (value: Values) => string;
}

const encoded = encodeURIComponent;

function account(value: Values): string {
  if (!value("user") && !value("password")) return "";
  return `${encoded(value("user"))}${value("password") && `:${encoded(value("password"))}`}@`;
}

function hosts(text: string, port = ""): string {
  if (/[/@?#]/.test(text)) throw new Error("give the host's name alone, such as db.example.com");
  if (!/^\d*$/.test(port) || Number(port) > 65_535) throw new Error("a port is a number up to 65535");
  const named = text.split(/[\s,]+/).filter(Boolean);
  return named
    .map((host) => (/^[^[]*:.*:/.test(host) ? `[${host}]` : host))
    .map((host) => (port && !/:\d+$/.test(host) ? `${host}:${port}` : host))
    .join(",");
}

const server = (value: Values) => account(value) + hosts(value("host"), value("port"));
const path = (text: string) => text.split("/").map(encoded).join("/");
const folder = (text: string) => text && `/${path(text.replace(/^\/+|\/+$/g, ""))}`;

function query(options: Record<string, string>, more = ""): string {
  const pairs = Object.entries(options).flatMap(([name, value]) => (value ? [`${name}=${encoded(value)}`] : []));
  const text = [...pairs, more.replace(/^\?/, "")].filter(Boolean).join("&");
  return text && `?${text}`;
}

function web(address: string, signedIn = ""): string {
  if (!/^https?:\/\//i.test(address)) throw new Error("the address must start with https:// or http://");
  return address.replace("://", () => `://${signedIn}`);
}

const address = (port: string): Part[] => [
  { name: "host", label: "Host", required: true, width: 4 },
  { name: "port", label: "Port", placeholder: port, width: 2 },
];
const SIGN_IN: Part[] = [
  { name: "user", label: "User", width: 3 },
  { name: "password", label: "Password", secret: true, width: 3 },
];
const DATABASE: Part = { name: "database", label: "Database", required: true, width: 3 };
const options = (placeholder: string): Part => ({ name: "options", label: "More options", placeholder });

export const WEBHOOK: Kind = {
  label: "Webhook",
  schemes: ["http", "https"],
  about: "For alerts and notices: Slack, Discord, Teams or a program of your own. Test posts a notice to it.",
  parts: [{ name: "address", label: "Address", required: true, secret: true, placeholder: "https://" }],
  url: (value) => web(value("address")),
};

export const ANY_URL: Kind = {
  label: "Any, as a URL",
  schemes: [],
  parts: [
    { name: "url", label: "URL", required: true, secret: true, placeholder: "postgresql://USER:PASSWORD@HOST/…" },
  ],
  url: (value) => value("url"),
};

export const KINDS: Kind[] = [
  {
    label: "PostgreSQL",
    schemes: ["postgresql", "postgres"],
    parts: [
      ...address("5432"),
      ...SIGN_IN,
      DATABASE,
      { name: "sslmode", label: "TLS", choices: ["prefer", "require", "verify-full", "disable"], width: 3 },
      options("sslrootcert=/etc/ssl/ca.pem"),
    ],
    url: (value) =>
      `postgresql://${server(value)}/${encoded(value("database"))}${query({ sslmode: value("sslmode") }, value("options"))}`,
  },
  {
    label: "MySQL or MariaDB",
    schemes: ["mysql", "mariadb"],
    parts: [
      ...address("3306"),
      ...SIGN_IN,
      DATABASE,
      { name: "ca", label: "CA certificate", placeholder: "A file on the server", width: 3 },
    ],
    url: (value) => `mysql://${server(value)}/${encoded(value("database"))}${query({ ssl_ca: value("ca") })}`,
  },
  {
    label: "SQLite",
    schemes: ["sqlite"],
    about: "A relative path starts at the workspace's files.",
    parts: [{ name: "file", label: "File", required: true, placeholder: "shop.db" }],
    url: (value) => `sqlite:///${path(value("file"))}`,
  },
  {
    label: "MongoDB",
    schemes: ["mongodb"],
    about: "For a replica set, part its hosts with commas.",
    parts: [
      ...address("27017"),
      ...SIGN_IN,
      DATABASE,
      { name: "source", label: "The user's database", placeholder: "The same", width: 3 },
      options("tls=true&replicaSet=rs0"),
    ],
    url: (value) =>
      `mongodb://${server(value)}/${encoded(value("database"))}${query({ authSource: value("source") }, value("options"))}`,
  },
  {
    label: "OpenSearch or Elasticsearch",
    schemes: ["opensearch", "elasticsearch"],
    parts: [...address("9200"), ...SIGN_IN, { name: "protocol", label: "Protocol", choices: ["https", "http"] }],
    url: (value) =>
      `opensearch${value("protocol") === "http" ? "+http" : ""}://${account(value)}${hosts(value("host"), value("port") || "9200")}`,
  },
  {
    label: "S3",
    schemes: ["s3"],
    parts: [
      { name: "bucket", label: "Bucket", required: true, width: 3 },
      { name: "folder", label: "Folder", width: 3 },
      { name: "user", label: "Access key", width: 3 },
      { name: "password", label: "Secret key", secret: true, width: 3 },
      { name: "region", label: "Region", placeholder: "us-east-1", width: 2 },
      { name: "endpoint", label: "Endpoint", placeholder: "Only for a store other than Amazon's", width: 4 },
      options("anonymous=true"),
    ],
    url(value) {
      const place = hosts(value("bucket")) + folder(value("folder"));
      const named = { region: value("region"), endpoint_override: value("endpoint") };
      return `s3://${account(value)}${place}${query(named, value("options"))}`;
    },
  },
  {
    label: "HDFS",
    schemes: ["hdfs"],
    parts: [...address("8020"), { name: "folder", label: "Folder" }],
    url: (value) => `hdfs://${hosts(value("host"), value("port") || "8020")}${folder(value("folder"))}`,
  },
  {
    label: "Kafka",
    schemes: ["kafka"],
    about: "Part several brokers with commas. With a user, it signs in by SASL PLAIN over TLS.",
    parts: [...address("9092"), ...SIGN_IN, options("sasl.mechanism=SCRAM-SHA-512")],
    url: (value) => `kafka://${server(value)}${query({}, value("options"))}`,
  },
  WEBHOOK,
  {
    label: "E-mail",
    schemes: ["smtp", "smtps"],
    about: "For notices and reports. Alerts, and the test, go to the usual recipient.",
    parts: [
      ...address("587"),
      ...SIGN_IN,
      { name: "from", label: "Sender", required: true, placeholder: "chainwf@example.com", width: 3 },
      { name: "to", label: "Usual recipient", width: 3 },
      { name: "tls", label: "TLS", choices: ["starttls", "implicit", "none"] },
    ],
    url: (value) => `smtp://${server(value)}${query({ from: value("from"), to: value("to"), tls: value("tls") })}`,
  },
  {
    label: "Folder on the server",
    schemes: ["file"],
    about: "Every editor of this workspace can read all that is in it.",
    parts: [
      { name: "folder", label: "Folder", required: true, placeholder: "/var/log", width: 4 },
      { name: "access", label: "Access", choices: ["read only", "read and write"], width: 2 },
    ],
    url: (value) => `file://${folder(value("folder"))}${value("access") === "read only" ? "" : "?write=true"}`,
  },
  {
    label: "Files on the web",
    schemes: [],
    about: "Also for an API. A read's path is added to this address. A password without a user is sent as a token.",
    parts: [
      { name: "address", label: "Address", required: true, placeholder: "https://" },
      ...SIGN_IN,
      { name: "header", label: "Header", placeholder: "X-Api-Key", width: 3 },
      { name: "key", label: "Its value", secret: true, width: 3 },
    ],
    url(value) {
      const header = query({ [`header.${encoded(value("header"))}`]: value("header") && value("key") });
      return (
        web(value("address"), account(value)) + (value("address").includes("?") ? header.replace("?", "&") : header)
      );
    },
  },
  {
    label: "Another chainwf server",
    schemes: [],
    about: "For a write to one of its logs.",
    parts: [
      { name: "address", label: "Address", required: true, placeholder: "https://" },
      { name: "password", label: "Token", required: true, secret: true, width: 3 },
      { name: "workspace", label: "Its workspace", placeholder: "The token's own", width: 3 },
    ],
    url: (value) => web(value("address"), account(value)) + query({ workspace: value("workspace") }),
  },
  {
    label: "Spark Connect",
    schemes: ["sc"],
    parts: [...address("15002"), { name: "token", label: "Token", secret: true }],
    url: (value) =>
      `sc://${hosts(value("host"), value("port"))}${value("token") && `/;token=${encoded(value("token"))}`}`,
  },
  {
    label: "Secret",
    schemes: ["secret"],
    about: "A bare text, such as the key of a mask node.",
    parts: [{ name: "password", label: "Secret", required: true, secret: true }],
    url: (value) => `secret:${value("password")}`,
  },
  ANY_URL,
];

export const kindOf = (scheme: string) =>
  KINDS.find(({ schemes }) => schemes.includes(scheme.replace(/\+.*/, ""))) ?? ANY_URL;

/** Spaces round a value come from pasting, except in a password. Throws for a value that cannot be right. */
export function urlFor(kind: Kind, given: Record<string, string>): string {
  return kind.url((name) => {
    const part = kind.parts.find((one) => one.name === name);
    const text = (part && given[name]) ?? part?.choices?.[0] ?? "";
    return name === "password" ? text : text.trim();
  });
}
