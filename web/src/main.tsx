import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/pages.css";
import "./ui/grid.css";
import "./forms/forms.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { PREFIX, queries } from "./api/client";
import { App } from "./shell/App";
import { Toasts } from "./ui/toasts";

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={PREFIX}>
      <App />
    </Router>
    <Toasts />
  </QueryClientProvider>,
);
