// Whether pods run the image that a user named.

import type { Pod } from "./pods.ts";

interface ImageReference {
  readonly repository: string;
  readonly tag?: string;
  readonly digest?: string;
}

/** `nginx` is `docker.io/library/nginx:latest`, as it is to a container runtime. */
function parseImage(text: string): ImageReference {
  const [, name = "", tag, digest] = /^(.*?)(?::([^:/@]+))?(?:@(.+))?$/s.exec(text) ?? [];
  const repository = name.replace(/^(index\.)?docker\.io\//, "").replace(/^library\//, "");
  return { repository, tag: tag ?? (digest === undefined ? "latest" : undefined), digest };
}

/** `wanted` is a whole reference, a tag or a digest. `imageID` is what the runtime says that it pulled. */
export function isImage(wanted: string, image: string, imageID = ""): boolean {
  const actual = parseImage(image);
  const hasDigest = (digest: string): boolean =>
    actual.digest === digest || imageID === digest || imageID.endsWith(`@${digest}`);
  if (/^@?sha256:[0-9a-f]{64}$/.test(wanted)) return hasDigest(wanted.replace("@", ""));
  if (wanted.replace(/^:/, "") === actual.tag) return true;
  const { repository, tag, digest } = parseImage(wanted);
  return repository === actual.repository && (digest === undefined ? tag === actual.tag : hasDigest(digest));
}

export function runsImage(wanted: string, { containers }: Pod): boolean {
  return containers.some(({ image, imageID }) => isImage(wanted, image, imageID));
}

/** Whether two references name one version. An admission webhook may change the registry, or add a digest. */
export function isSameVersion(one: string, other: string): boolean {
  const [a, b] = [parseImage(one), parseImage(other)];
  return a.digest !== undefined && b.digest !== undefined
    ? a.digest === b.digest
    : a.tag === b.tag || b.tag === undefined;
}
