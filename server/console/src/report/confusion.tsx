import type { Api } from "../api/types";
import { count, grouped, percent, shortened } from "../text/format";
import { Card } from "../ui/layout";
import { numbers, TableCard, words } from "./cards";

interface Props {
  confusion: Api["ConfusionMatrix"];
}

// Up to these many classes, the matrix fits half of the page, and all of it.
export const fewClasses = 5;
const mostClasses = 26;
const longestLabel = 18;
const shades = 5;

function Mistakes({ confusion: { labels, rows } }: Props) {
  const mistakes = rows
    .flatMap(({ counts }, actual) =>
      counts.flatMap((size, predicted) =>
        size > 0 && predicted !== actual ? { actual, predicted, size } : [],
      ),
    )
    .sort((a, b) => b.size - a.size);
  return (
    <TableCard<(typeof mistakes)[number]>
      title="Most common misclassifications"
      caption="There are too many classes for a confusion matrix."
      rows={mistakes}
      pageSize={20}
      columns={[
        words("actual", ({ actual }) => labels[actual]),
        words("predicted", ({ predicted }) => labels[predicted]),
        numbers("rows", ({ size }) => grouped(size)),
      ]}
    />
  );
}

function MatrixRow({ confusion: { labels, rows }, actual }: Props & { actual: number }) {
  const label = labels[actual] ?? "";
  const counts = rows[actual]?.counts ?? [];
  const total = counts.reduce((sum, size) => sum + size, 0) || 1;
  return (
    <tr>
      <th scope="row" title={label}>
        {shortened(label, longestLabel)}
      </th>
      {counts.map((size, predicted) => (
        <td
          key={predicted}
          class={`shade${Math.ceil((shades * size) / total)} ${predicted === actual ? "hit" : "miss"}`}
          title={`${count(size, "row")} of "${label}" (${percent(size / total)}) predicted as "${labels[predicted] ?? ""}"`}
        >
          {grouped(size)}
        </td>
      ))}
    </tr>
  );
}

export function ConfusionCard({ confusion }: Props) {
  const { labels } = confusion;
  if (labels.length === 0) return null;
  if (labels.length > mostClasses) return <Mistakes confusion={confusion} />;
  const longest = Math.min(longestLabel, Math.max(...labels.map((label) => label.length)));
  const dense = labels.length > fewClasses;
  const upright = dense ? longest > 3 : longest * labels.length > 45;
  return (
    <Card
      title="Confusion matrix"
      caption="Rows by actual and predicted class, shaded by fraction of the actual class."
    >
      <div class="scroll">
        <table class={`matrix${dense ? " dense" : ""}${upright ? " upright" : ""}`}>
          <thead>
            <tr>
              <td />
              <th colSpan={labels.length}>predicted</th>
            </tr>
            <tr>
              <th>actual</th>
              {labels.map((label, i) => (
                <th key={i} scope="col" title={label}>
                  <span>{shortened(label, longestLabel)}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {labels.map((_, actual) => (
              <MatrixRow key={actual} confusion={confusion} actual={actual} />
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
