import * as z from "zod";

/** The namespace of our few objects in a cluster. */
export const OWN_NAMESPACE = "podless";
/** Starts our labels and annotations. */
export const PREFIX = "podless.dev/";
/** With the value "true" or an instance's id, opts a Stage, a HelmRelease or a namespace in. */
export const ENABLED_LABEL = `${PREFIX}enabled`;

/** A namespace's name, or any other that must be as plain. */
export const dnsLabel = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
    'must be up to 63 lower-case letters, digits and "-", with no "-" at either end',
  );

/** The name of most Kubernetes objects. */
export const dnsName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
    'must be up to 253 lower-case letters, digits, "." and "-", with a letter or digit at each end',
  );

/** An object in a namespace, as "namespace/name". */
export const qualifiedName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9-]{0,62}\/[a-z0-9][a-z0-9.-]{0,252}$/, 'must be "namespace/name"');
