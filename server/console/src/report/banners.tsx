// What the server has to say of a result, in words.
import type { Api } from "../api/types";
import { capitalized, count, enumText } from "../text/format";
import { Banner, type Tone } from "../ui/layout";

type Verdict = Api["Diagnosis"]["verdict"];

export function verdictText(verdict: Verdict): string {
  if (verdict === "VERDICT_NO_BETTER_THAN_BASELINE") return "no better than the baseline";
  return verdictTone(verdict) === "plain" ? "cannot tell" : enumText(verdict, "VERDICT_");
}

export function verdictTone(verdict: Verdict): Tone {
  if (verdict === "VERDICT_GOOD_FIT") return "good";
  if (verdict === "VERDICT_UNKNOWN" || verdict === "VERDICT_UNSPECIFIED") return "plain";
  const useless =
    verdict === "VERDICT_NO_BETTER_THAN_BASELINE" || verdict === "VERDICT_NEGLIGIBLE_SKILL";
  return useless ? "bad" : "doubt";
}

const List = ({ lines }: { lines: readonly string[] }) => (
  <ul>
    {lines.map((line) => (
      <li key={line}>{line}</li>
    ))}
  </ul>
);

export function SummaryBanner({ summary }: { summary: string | undefined }) {
  return summary ? (
    <Banner tone="plain">
      <p>{summary}</p>
    </Banner>
  ) : null;
}

export function VerdictBanner({
  version: { diagnosis, holdout },
}: {
  version: Api["ModelVersion"];
}) {
  if (!diagnosis?.summary) return <SummaryBanner summary={holdout?.summary} />;
  const { verdict, summary, advice } = diagnosis;
  return (
    <Banner tone={verdictTone(verdict)} title={capitalized(verdictText(verdict))}>
      {holdout?.summary && <p>{holdout.summary}</p>}
      <p>{summary}</p>
      {advice.length > 0 && (
        <>
          <h3>What to try</h3>
          <List lines={advice.map(capitalized)} />
        </>
      )}
    </Banner>
  );
}

export function WarningBanner({ warnings }: { warnings: readonly Api["Warning"][] }) {
  const messages = [...new Set(warnings.map(({ message }) => message))];
  if (messages.length === 0) return null;
  return (
    <Banner tone="doubt" title={count(messages.length, "warning")}>
      <List lines={messages} />
    </Banner>
  );
}
