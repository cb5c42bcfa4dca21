import { useEffect, useState } from "preact/hooks";

import { cancelJob } from "../../api/calls";
import { generation } from "../../api/session";
import type { Api } from "../../api/types";
import { hasEnded, watchJob } from "../../api/watch";
import { Actions, Button } from "../../controls/buttons";
import { Dialog } from "../../controls/dialog";
import { asError, isInterruption, type Loading, useAction, useStore } from "../../controls/hooks";
import { Failure, Loaded } from "../../controls/states";
import { SearchCards } from "../../report/search";
import { timeText } from "../../text/format";
import { Heading } from "../heading";
import { links } from "../routes";
import { datasetOf, durationOf, JobState, progressText, titleOf } from "./job_facts";
import { JobResult } from "./job_result";

type Job = Api["Job"];

/** Each event is the whole job, so watching again after a break misses nothing. */
function useJob(id: string): Loading<Job> {
  const [state, setState] = useState<Loading<Job>>({});
  const epoch = useStore(generation);
  useEffect(() => {
    const watch = new AbortController();
    watchJob(id, (value) => setState({ value }), watch.signal).catch((thrown: unknown) => {
      const error = asError(thrown);
      if (!watch.signal.aborted && !isInterruption(error))
        setState(({ value }) => ({ value, error }));
    });
    return () => watch.abort();
  }, [id, epoch]);
  return state;
}

function CancelDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const { run, isBusy, error } = useAction();
  return (
    <Dialog title="Cancel this job?" onClose={onClose}>
      <p>It will stop at once and store nothing, not even its best trial so far.</p>
      <Failure error={error} />
      <Actions>
        <Button onClick={onClose}>Keep it</Button>
        <Button
          kind="danger"
          isInactive={isBusy}
          onClick={() => run(() => cancelJob(id).then(onClose))}
        >
          Cancel the job
        </Button>
      </Actions>
    </Dialog>
  );
}

function Progress({ job }: { job: Job }) {
  const fallback = job.state === "JOB_STATE_QUEUED" ? "Waiting for its turn" : "Starting";
  return (
    <div class="panel stack tight">
      <header>
        <p>{job.stage || fallback}</p>
        <b>{progressText(job)}</b>
      </header>
      <progress aria-label="Progress" value={job.progress} />
      <p class="hint">
        The job continues if you leave this page.
        {job.attempts > 1 && ` This is attempt ${job.attempts}.`}
      </p>
    </div>
  );
}

function Leaderboard({ job }: { job: Job }) {
  const { trials, search } = job.model_version ?? job;
  if (!search || trials.length === 0) return null;
  // A job does not name its learner, but only AutoML times its trials.
  const automl = trials.some(({ training_seconds }) => training_seconds !== undefined);
  return (
    <div class="report">
      <SearchCards trials={trials} search={search} automl={automl} />
    </div>
  );
}

function Subtitle({ job }: { job: Job }) {
  const duration = durationOf(job);
  return (
    <>
      Job {job.id}, submitted {timeText(job.create_time)}
      {job.actor && ` by ${job.actor}`}
      {job.dataset && (
        <>
          {" "}
          on <a href={links.dataset(datasetOf(job))}>{datasetOf(job)}</a>
        </>
      )}
      {duration && `; it took ${duration}`}
    </>
  );
}

export function JobView({ id }: { id: string }) {
  const loading = useJob(id);
  const [isCancelling, setCancelling] = useState(false);
  const known = loading.value;
  const isRunning = known && !hasEnded(known);
  return (
    <>
      <Heading
        title={known ? titleOf(known) : "Job"}
        trail={[["Jobs", links.jobs()]]}
        chips={<span role="status">{known && <JobState job={known} />}</span>}
        subtitle={known && <Subtitle job={known} />}
      >
        {isRunning && <Button onClick={() => setCancelling(true)}>Cancel…</Button>}
      </Heading>
      <Loaded from={loading}>
        {(job) => (
          <>
            {hasEnded(job) ? <JobResult job={job} /> : <Progress job={job} />}
            <Leaderboard job={job} />
          </>
        )}
      </Loaded>
      {isCancelling && isRunning && <CancelDialog id={id} onClose={() => setCancelling(false)} />}
    </>
  );
}
