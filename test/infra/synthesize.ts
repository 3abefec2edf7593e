import { readFileSync } from "node:fs";
import { join } from "node:path";
import { App } from "aws-cdk-lib/core";
import { scratchFolder } from "../lab/folders.ts";

// CDK's validator takes seconds to start. checks.lab.test.ts turns it on.
process.env.CDK_VALIDATION = "false";

export function newApp(context = {}) {
  return new App({ outdir: scratchFolder(), treeMetadata: false, stackTraces: false, context });
}

/** Flattens references to text such as `<checker/Inbox/Queue.Arn>`, so that a test can say what points where. */
export function synthesized(app: App, stackName: string) {
  const stack = app.synth().getStackByName(stackName);
  const paths = new Map(
    stack.findMetadataByType("aws:cdk:logicalId").map(({ data, path }) => {
      return [data as string, path.replace(/^\/[^/]+\/[^/]+\/|\/Resource$/g, "")];
    }),
  );
  const flat = (value: any): any => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(flat);
    if (value.Ref) return `<${paths.get(value.Ref) ?? value.Ref}>`;
    if (value["Fn::GetAtt"]) return `<${paths.get(value["Fn::GetAtt"][0])}.${value["Fn::GetAtt"][1]}>`;
    if (value["Fn::Join"]) return value["Fn::Join"][1].map(flat).join(value["Fn::Join"][0]);
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, flat(inner)]));
  };
  const resources = Object.entries<any>(stack.template.Resources).map(([id, resource]) => ({
    id,
    path: paths.get(id)!,
    type: resource.Type as string,
    deletionPolicy: resource.DeletionPolicy,
    ...flat(resource.Properties ?? {}),
  }));

  const ofType = (type: string) => resources.filter((resource) => resource.type === `AWS::${type}`);
  const statements = (role: string) =>
    ofType("IAM::Policy")
      .filter(({ Roles }) => Roles.includes(`<${role}>`))
      .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
  const codeFolder = () => join(app.outdir, `asset.${ofType("Lambda::Function")[0].Code.S3Key.replace(".zip", "")}`);
  return {
    stack,
    resources,
    ofType,
    statements,
    at: (path: string) => resources.find((resource) => resource.path === path),
    /** The statements that allow a role one action. */
    allowed: (role: string, action: string) =>
      statements(role).filter(({ Effect, Action }) => Effect === "Allow" && [Action].flat().includes(action)),
    /** The folder that is uploaded as the first function's code. */
    codeFolder,
    /** What the functions read beside their code. */
    configFile: () => JSON.parse(readFileSync(join(codeFolder(), "podless.json"), "utf8")),
  };
}
