import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isRunId } from "../../shared/kinds/run.ts";
import { address } from "./address.ts";
import { readClusters, readSource } from "./api.ts";
import { KEYS } from "./keys.ts";
import { ReportPage } from "./pages/report.tsx";
import { RightSizing } from "./pages/right-sizing.tsx";
import { RunList } from "./pages/run-list.tsx";
import { RunPage } from "./pages/run-page.tsx";
import { Icon } from "./parts/icon.tsx";
import { Empty } from "./parts/states.tsx";
import { switchTheme, theme } from "./theme.ts";
import { outages, SELDOM, usePolled } from "./use-polled.ts";

export function App(): VNode {
  const { pathname } = address.use();
  const url = usePolled("source", readSource, () => SELDOM).value;
  const [outage] = outages.use().values();
  const otherTheme = theme.use() === "dark" ? "light" : "dark";
  const main = useRef<HTMLElement>(null);
  // A new page starts the keyboard, and a screen reader, at its content.
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [pathname]);
  const [isSizing, isReport] = [pathname === "/right-sizing", pathname === "/report"];
  return (
    <>
      <header class="top">
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="22" height="22" />
          podless
        </a>
        <nav aria-label="Sections">
          <a href="/" aria-current={!isSizing && !isReport && "page"}>
            Runs
          </a>
          <a href="/report" aria-current={isReport && "page"}>
            Report
          </a>
          <a href="/right-sizing" aria-current={isSizing && "page"}>
            Right-sizing
          </a>
        </nav>
        <span class={`source ${outage ? "unsure" : "good"}`} title={url}>
          {url?.replace(/^https?:\/\//, "")}
        </span>
        <button class="quiet" onClick={switchTheme} aria-label={`Switch to the ${otherTheme} theme`}>
          <Icon name={otherTheme} />
        </button>
      </header>
      {outage && (
        <p class="outage unsure" role="alert">
          <strong>No connection:</strong> {outage}. What you see may be out of date. Trying again…
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        <Page path={pathname} url={url} />
      </main>
      <footer>
        {[...KEYS].map(([key, { does }]) => (
          <span key={key}>
            <kbd>{key}</kbd> {does}
          </span>
        ))}
      </footer>
    </>
  );
}

function Page({ path, url }: { path: string; url: string | undefined }): VNode {
  const clusters = usePolled("clusters", readClusters, () => SELDOM);
  const id = /^\/runs\/(.*?)\/?$/.exec(path)?.[1] ?? "";
  if (path === "/") return <RunList clusters={clusters.value ?? []} url={url} />;
  if (path === "/report") return <ReportPage clusters={clusters} />;
  if (path === "/right-sizing") return <RightSizing clusters={clusters} />;
  if (isRunId(id)) return <RunPage key={id} id={id} url={url} />;
  return (
    <Empty title="There is no such page">
      A run is at <code>/runs/cluster/namespace/kind/name/occasion</code>. <a href="/">See all runs</a>
    </Empty>
  );
}
