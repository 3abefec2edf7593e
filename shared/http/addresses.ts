import type { LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { HttpError } from "./http.ts";

export type Resolve = (hostname: string) => Promise<readonly LookupAddress[]>;

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** Whether an IP address is an ordinary one on the internet. An IPv4 address inside an IPv6 one is judged as itself. */
export function isPublic(text: string): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast";
  if (address.isIPv4MappedAddress() || address.match(NAT64)) return isPublic(address.toByteArray().slice(12).join("."));
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}

export function notListed(url: URL, what: string): HttpError {
  return new HttpError(`${url.origin} is ${what}. To allow it, list it under egress in the configuration`);
}

/** A socket does not look up a literal address, so `checkedLookup` would never see one. */
export function refusePrivateLiteral(url: URL): void {
  const literal = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(literal) !== 0 && !isPublic(literal)) throw notListed(url, "not a public address");
}

/** Checks in the socket's own look-up, so the address that is dialled is the address that was checked. */
export function checkedLookup(url: URL, resolve: Resolve, { publicOnly }: { publicOnly: boolean }): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (addresses) => {
        const [first] = addresses;
        if (!first) done(Object.assign(new Error("no address"), { code: "ENOTFOUND" }), "");
        else if (publicOnly && !addresses.every(({ address }) => isPublic(address))) {
          done(notListed(url, "not a public address"), "");
        } else if (options.all) done(null, [...addresses]);
        else done(null, first.address, first.family);
      },
      (error: unknown) => done(error instanceof Error ? error : new Error(String(error)), ""),
    );
  };
}
