// The main scores, each on a gauge with its uncertainty and its baseline.
import type { Api } from "../api/types";
import { placer } from "../ui/bars";
import {
  intervalText,
  isHigherBetter,
  leadingMetrics,
  meaningOf,
  type Metrics,
  scoreText,
} from "./metrics";

interface TileProps {
  name: string;
  metrics: Metrics;
  baseline: Metrics;
  range: Api["Interval"] | undefined;
  rangeName: string;
}

const mostTiles = 4;

function Gauge({ name, metrics, baseline, range }: TileProps) {
  const score = metrics[name] ?? NaN;
  const reference = baseline[name] ?? NaN;
  const { lower = NaN, upper = NaN } = range ?? {};
  // Where higher is better the score is a fraction, which is best seen against 1.
  const at = placer([isHigherBetter(name) ? 1 : 0, score, reference, lower, upper]);
  return (
    <svg class="gauge" aria-hidden="true">
      <rect y="5" width="100%" height="4" rx="2" />
      {Number.isFinite(lower) && Number.isFinite(upper) && upper > lower && (
        <rect
          class="range"
          x={`${at(lower)}%`}
          width={`${at(upper) - at(lower)}%`}
          y="2"
          height="10"
          rx="5"
        />
      )}
      {Number.isFinite(reference) && (
        <line x1={`${at(reference)}%`} x2={`${at(reference)}%`} y2="14" />
      )}
      {Number.isFinite(score) && <circle cx={`${at(score)}%`} cy="7" r="4" />}
    </svg>
  );
}

function Tile(props: TileProps) {
  const { name, metrics, baseline, range, rangeName } = props;
  const line = (label: string, text: string) =>
    text !== "" && (
      <p>
        <span>{label}</span> <span>{text}</span>
      </p>
    );
  return (
    <div class="tile" title={meaningOf(name)}>
      <h3>{name}</h3>
      <b>{scoreText(metrics, name)}</b>
      <Gauge {...props} />
      {line("baseline", scoreText(baseline, name))}
      {line(rangeName, intervalText(range))}
    </div>
  );
}

export function ScoreTiles({ evaluation }: { evaluation: Api["Evaluation"] }) {
  const { metrics, baseline, intervals } = evaluation;
  return (
    <div class="tiles">
      {leadingMetrics(evaluation)
        .slice(0, mostTiles)
        .map((name) => (
          <Tile
            key={name}
            {...{ name, metrics, baseline }}
            range={intervals[name]}
            rangeName="95% interval"
          />
        ))}
    </div>
  );
}

export function FoldTiles({ result }: { result: Api["CrossValidation"] }) {
  const { metrics, baseline, folds, pooled } = result;
  const several = folds.length > 1;
  const rangeOf = (name: string) => {
    if (!several) return pooled?.intervals[name];
    const scores = folds.flatMap((fold) => fold.metrics[name] ?? []);
    return scores.length > 0
      ? { lower: Math.min(...scores), upper: Math.max(...scores) }
      : undefined;
  };
  return (
    <div class="tiles">
      {leadingMetrics({ metrics, main_metric: pooled?.main_metric ?? "" })
        .slice(0, mostTiles)
        .map((name) => (
          <Tile
            key={name}
            {...{ name, metrics, baseline }}
            range={rangeOf(name)}
            rangeName={several ? "folds" : "95% interval"}
          />
        ))}
    </div>
  );
}
