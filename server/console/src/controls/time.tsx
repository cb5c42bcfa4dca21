import { durationText, timeText } from "../text/format";

const relative = new Intl.RelativeTimeFormat("en", { numeric: "always" });

/** Relative for a week, with the exact time as its tooltip. */
export function Time({ time }: { time: string | undefined }) {
  if (!time) return null;
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  let text = timeText(time).slice(0, "2027-01-31".length);
  if (Math.abs(minutes + 0.5) < 1) text = "just now";
  else if (minutes < 0) text = timeText(time);
  else if (minutes < 60) text = relative.format(-minutes, "minute");
  else if (minutes < 24 * 60) text = relative.format(-Math.floor(minutes / 60), "hour");
  else if (minutes < 7 * 24 * 60) text = relative.format(-Math.floor(minutes / (24 * 60)), "day");
  return (
    <time dateTime={time} title={timeText(time)}>
      {text}
    </time>
  );
}

export function elapsedText(seconds: number): string {
  if (seconds < 60) return durationText(seconds);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
