import { queries, refusal, UNREACHABLE, urlOf } from "../api/client";

/** `fetch` cannot report an upload's progress. */
export function upload(
  workspace: string,
  path: string,
  file: File,
  replace: boolean,
  progress?: (share: number) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", urlOf(["files", ...path.split("/")], { workspace, replace: String(replace) }));
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => progress?.(loaded / total);
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onload = () =>
      request.status === 200
        ? resolve(queries.invalidateQueries({ queryKey: ["files"] }))
        : reject(refusal(request.status, request.response));
    request.send(file);
  });
}
