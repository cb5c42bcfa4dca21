import { useState } from "preact/hooks";

import type { Api } from "../../api/types";
import { Chip, Panel } from "../../controls/panels";
import { Message } from "../../controls/states";
import { enumText, grouped } from "../../text/format";
import type { Tone } from "../../ui/layout";
import { links } from "../routes";

// The most urgent first.
const kinds: { reason: string; text: string; tone: Tone }[] = [
  { reason: "WORSE_THAN_HOLDOUT", text: "Worse live", tone: "bad" },
  { reason: "DRIFTED", text: "Drift", tone: "doubt" },
  { reason: "CANDIDATE_BETTER", text: "Ready to promote", tone: "good" },
];
const step = 5;

export function Attention(props: { models: Api["ModelOverview"][]; isLinked?: boolean }) {
  const [limit, setLimit] = useState(step);
  const items = props.models
    .flatMap(({ name, warnings }) =>
      warnings.map((warning) => ({
        ...warning,
        name,
        rank: kinds.findIndex(({ reason }) => reason === warning.reason),
      })),
    )
    .sort((a, b) => a.rank - b.rank);
  if (items.length === 0) return null;
  return (
    <Panel title="Needs attention">
      <ul class="attention">
        {items.slice(0, limit).map(({ name, reason, message, rank }, i) => (
          <li key={i}>
            <Chip tone={kinds[rank]?.tone}>{kinds[rank]?.text ?? enumText(reason, "")}</Chip>
            {props.isLinked ? (
              <a href={links.model(name)}>{message}</a>
            ) : (
              <p>
                <Message text={message} />
              </p>
            )}
          </li>
        ))}
      </ul>
      {items.length > limit && (
        <p class="hint">
          And {grouped(items.length - limit)} more.{" "}
          <button type="button" class="link" onClick={() => setLimit(4 * limit)}>
            Show more
          </button>
        </p>
      )}
    </Panel>
  );
}
