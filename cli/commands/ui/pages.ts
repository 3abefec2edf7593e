import { readFile } from "node:fs/promises";
import { join } from "node:path";

interface Page {
  readonly type: string;
  readonly bytes: Buffer;
}

const ASSETS = { "main.js": "text/javascript", "main.css": "text/css", "icon.svg": "image/svg+xml" };

/** Reads every file once, so that no request's path ever reaches the disk. Any other path is the app's to make sense of. */
export async function readPages(folder: string): Promise<(path: string) => Page> {
  const read = async (name: string, type: string): Promise<Page> => ({
    type: `${type}; charset=utf-8`,
    bytes: await readFile(join(folder, name)),
  });
  const app = await read("index.html", "text/html");
  const assets = new Map<string, Page>();
  for (const [name, type] of Object.entries(ASSETS)) assets.set(`/${name}`, await read(name, type));
  return (path) => assets.get(path) ?? app;
}
