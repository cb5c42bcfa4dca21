import { authorization, disconnection, encoded, failureOf, type Query, withQuery } from "./http";
import { token } from "./session";
import type { Api } from "./types";

interface Upload {
  name: string;
  file: File;
  query: Query;
  onProgress: (fraction: number) => void;
  signal: AbortSignal;
}

/** Uses XMLHttpRequest, since fetch does not tell how much it has sent. */
export async function uploadDataset({ name, file, query, onProgress, signal }: Upload) {
  // Sending a file that has changed since it was chosen would look like a lost connection.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("The file has changed or cannot be read. Choose it again.");
    });
  return new Promise<Api["Dataset"]>((resolve, reject) => {
    const secret = token.value;
    const request = new XMLHttpRequest();
    request.open("PUT", withQuery(encoded`v1/datasets/${name}`, query));
    for (const header of Object.entries(authorization(secret))) request.setRequestHeader(...header);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onload = () => {
      if (request.status === 200) resolve(request.response as Api["Dataset"]);
      else reject(failureOf(request.status, JSON.stringify(request.response), secret));
    };
    request.onerror = () => reject(disconnection());
    request.onabort = () => reject(new Error("The upload was cancelled."));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
