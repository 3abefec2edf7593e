import { InvalidInput } from "../errors.ts";
import type { Login } from "./access.ts";
import { loginIn, parseKubeconfig } from "./kubeconfig.ts";

/** Whoever can write the secret must not be able to run a command in a function, or send it a function's files. */
const REFUSED = {
  cluster: ["certificate-authority", "insecure-skip-tls-verify"],
  user: ["exec", "auth-provider", "tokenFile", "token-file", "client-certificate", "client-key"],
};

/**
 * The login in a kubeconfig from Secrets Manager. A cluster has one credential, and each function impersonates its
 * own group with it, so that it has the same rights as on EKS and no more, whoever the credential is for.
 */
export function storedLogin(source: string, secret: string, group: string): Login {
  const origin = `the secret "${secret}"`;
  const kubeconfig = parseKubeconfig(source, origin);
  const [first, second] = kubeconfig.contexts;
  const context = kubeconfig["current-context"] ?? (second ? undefined : first?.name);
  if (context === undefined) throw new InvalidInput(`the kubeconfig in ${origin} has no current-context`);

  const { cluster, user } = loginIn(kubeconfig, context);
  const refused = [...REFUSED.cluster.filter((key) => cluster[key]), ...REFUSED.user.filter((key) => user[key])];
  if (refused.length > 0) {
    throw new InvalidInput(
      `the kubeconfig in ${origin} uses ${refused.join(" and ")}, which a function may not. ` +
        "Give it certificate-authority-data, and a token or client-certificate-data and client-key-data",
    );
  }
  if (!cluster.server.startsWith("https:")) throw new InvalidInput(`the server in ${origin} must use https`);
  return { cluster, user: { ...user, token: user.token?.trim(), as: group, "as-groups": [group] } };
}
