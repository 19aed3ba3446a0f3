import { useSyncExternalStore } from "react";

const system = matchMedia("(prefers-color-scheme: dark)");
const page = document.documentElement;
const isDark = () => (page.dataset.theme ? page.dataset.theme === "dark" : system.matches);

function subscribe(listener: () => void) {
  const observer = new MutationObserver(listener);
  observer.observe(page, { attributeFilter: ["data-theme"] });
  system.addEventListener("change", listener);
  return () => {
    observer.disconnect();
    system.removeEventListener("change", listener);
  };
}

export const useDark = () => useSyncExternalStore(subscribe, isDark);

export function restoreTheme() {
  page.dataset.theme = localStorage.getItem("theme") ?? "";
}

export function switchTheme() {
  localStorage.setItem("theme", isDark() ? "light" : "dark");
  restoreTheme();
}
