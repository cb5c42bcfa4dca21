import { listJobs } from "../../api/calls";
import type { Api } from "../../api/types";
import { LinkButton } from "../../controls/buttons";
import { useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { None, Noted } from "../../controls/panels";
import { Empty, Loaded } from "../../controls/states";
import { Time } from "../../controls/time";
import { Heading } from "../heading";
import { links } from "../routes";
import { datasetOf, durationOf, JobState, progressText, titleOf } from "./job_facts";

const columns: ListColumn<Api["Job"]>[] = [
  {
    heading: "Job",
    cell: (job) => (
      <Noted note={job.actor && `by ${job.actor}`}>
        <a class="name" href={links.job(job.id)}>
          {titleOf(job)}
        </a>
      </Noted>
    ),
  },
  {
    heading: "State",
    cell: (job) => (
      <span class="chips hint">
        <JobState job={job} />
        {job.state === "JOB_STATE_RUNNING" && progressText(job)}
        <span class="clipped minor" title={job.error?.message}>
          {job.error?.message ?? job.stage}
        </span>
      </span>
    ),
  },
  { heading: "Dataset", cell: (job) => datasetOf(job) || <None />, isMinor: true },
  { heading: "Took", cell: (job) => durationOf(job) || <None />, isNumeric: true, isMinor: true },
  { heading: "Submitted", cell: (job) => <Time time={job.create_time} />, isNumeric: true },
];

export function JobsView({ page }: { page?: string }) {
  return (
    <>
      <Heading title="Jobs" />
      <Loaded from={useLoad(listJobs, [page], 3000)}>
        {({ jobs, next_page_token }) =>
          jobs.length > 0 ? (
            <div class="panel">
              <List label="Jobs" columns={columns} rows={jobs} keyOf={({ id }) => id} />
              <div class="actions pager">
                {page && <LinkButton href={links.jobs()}>Newest</LinkButton>}
                {next_page_token && (
                  <LinkButton href={links.jobs(next_page_token)}>Older</LinkButton>
                )}
              </div>
            </div>
          ) : (
            <Empty title="No jobs">
              <p>
                Training and cross-validation run as jobs, which outlast this page and a restart of
                the server.
              </p>
              <LinkButton kind="primary" href={links.datasets}>
                Train a model
              </LinkButton>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
