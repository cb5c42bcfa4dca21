import type { Api } from "../../api/types";
import { None, Sparkbars } from "../../controls/panels";
import { percent } from "../../text/format";
import { colour } from "../../ui/chart";
import { boundText, dateText, histogramOf } from "./profile";

const mostSegments = 6;

export function Distribution({ column, rows }: { column: Api["ColumnProfile"]; rows: number }) {
  const { numbers, categories, type } = column;
  if (numbers) {
    const text = type === "COLUMN_TYPE_DATETIME" ? dateText : boundText;
    return (
      <div class="distribution">
        <Sparkbars
          values={histogramOf(numbers, 32)}
          label={`Estimated from quantiles. The mean is ${text(numbers.mean)}.`}
        />
        <p class="hint ends">
          <span>{text(numbers.min)}</span>
          <span>{text(numbers.max)}</span>
        </p>
      </div>
    );
  }
  if (!categories?.commonest.length) return <None />;
  const commonest = categories.commonest.slice(0, mostSegments).map((category) => {
    const fraction = category.rows / (rows - column.gaps);
    return { fraction, text: `${category.level} ${percent(fraction)}` };
  });
  return (
    <div class="distribution" title={commonest.map(({ text }) => text).join("\n")}>
      <div class="fractions">
        {commonest.map(({ fraction }, i) => (
          <i
            key={i}
            style={{
              width: `${100 * fraction}%`,
              background: colour(0),
              opacity: 1 - 0.3 * Math.sqrt(i),
            }}
          />
        ))}
      </div>
      <p class="hint clipped">{commonest.map(({ text }) => text).join(" · ")}</p>
    </div>
  );
}
