import { generateKeyPairSync, randomInt } from "node:crypto";
import { succeed } from "./child.ts";
import { scratchFile } from "./folders.ts";
import { programPath } from "./programs.ts";

/** All in PEM. It fits the options of Node's TLS servers and clients as it is. */
interface Certificate {
  cert: string;
  key: string;
  ca: string;
}

export function privateKey(): string {
  const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return pair.privateKey.export({ type: "sec1", format: "pem" }).toString();
}

/** A new certificate authority that nobody trusts yet. */
export async function createAuthority() {
  const openssl = await programPath("openssl");
  // The system's own configuration would add extensions, and differs between systems.
  const config = scratchFile("openssl.cnf", "[req]\ndistinguished_name=dn\n[dn]\n");
  const request = (keyFile: string, subject: string, ...flags: string[]) =>
    succeed(openssl, ["req", "-new", "-config", config, "-key", keyFile, "-subj", subject, ...flags]);

  const caKeyFile = scratchFile("ca.key", privateKey());
  const asAuthority = ["-x509", "-days", "7", "-addext", "basicConstraints=critical,CA:TRUE"];
  const ca = await request(caKeyFile, `/CN=podless-lab-${randomInt(2 ** 40)}`, ...asAuthority);
  const caFile = scratchFile("ca.crt", ca);

  async function issue(subject: string, extensions: string): Promise<Certificate> {
    const key = privateKey();
    const input = await request(scratchFile("tls.key", key), subject);
    const signer = ["-CA", caFile, "-CAkey", caKeyFile, "-set_serial", String(randomInt(2 ** 40))];
    const terms = ["-days", "7", "-sha256", "-extfile", scratchFile("extensions.cnf", extensions)];
    return { cert: await succeed(openssl, ["x509", "-req", ...signer, ...terms], { input }), key, ca };
  }

  return {
    ca,
    caFile,
    /** For 127.0.0.1, localhost and any other IP addresses. */
    server(...addresses: string[]) {
      const names = [...new Set(["127.0.0.1", ...addresses])].map((address) => `IP:${address}`).join(",");
      return issue("/CN=localhost", `subjectAltName=${names},DNS:localhost\nextendedKeyUsage=serverAuth`);
    },
    client: (user: string, groups: readonly string[] = []) =>
      issue(`/CN=${user}${groups.map((group) => `/O=${group}`).join("")}`, "extendedKeyUsage=clientAuth"),
  };
}

/** A server's certificate from an authority of its own. `caBundle` is that authority as a webhook names it. */
export async function loopbackCertificate() {
  const authority = await createAuthority();
  return { ...(await authority.server()), caFile: authority.caFile, caBundle: btoa(authority.ca) };
}
