import { setToken, token } from "../../api/session";
import type { Api } from "../../api/types";
import { Chip } from "../../controls/panels";
import { useCaller } from "../caller";
import { links } from "../routes";

function signOut() {
  setToken("");
  // A new page forgets what this token saw and typed.
  location.reload();
}

export function TopBar(props: { caller?: Api["GetCallerResponse"]; section?: string }) {
  const { caller, section = "models" } = props;
  const { may } = useCaller();
  const entries = [
    {
      text: "Models",
      href: links.models,
      isShown: may("ListModels"),
      sections: ["models", "compare"],
    },
    {
      text: "Datasets",
      href: links.datasets,
      isShown: may("ListDatasets"),
      sections: ["datasets"],
    },
    { text: "Jobs", href: links.jobs(), isShown: may("ListJobs"), sections: ["jobs"] },
    {
      text: "Predict",
      href: links.predict(),
      isShown: may("Predict") && !may("ListModels"),
      sections: ["models", "predict"],
    },
  ];
  return (
    <header class="top-bar">
      <div>
        <a class="brand" href={links.models} title={caller && `fitd ${caller.server_version}`}>
          <svg viewBox="0 0 32 32" aria-hidden="true">
            <rect width="32" height="32" rx="7" />
            <path d="M6 24c9 0 11-16 20-16" />
          </svg>
          fitd
        </a>
        <nav class="tabs" aria-label="Main">
          {entries
            .filter(({ isShown }) => isShown)
            .map(({ text, href, sections }) => (
              <a
                key={href}
                href={href}
                aria-current={sections.includes(section) ? "page" : undefined}
              >
                {text}
              </a>
            ))}
        </nav>
        {caller && token.value && (
          <div class="actions">
            {caller.actor}
            <Chip>
              {caller.role}
              {caller.prefix && ` · ${caller.prefix}*`}
            </Chip>
            <button type="button" class="link" onClick={signOut}>
              Sign out
            </button>
          </div>
        )}
      </div>
    </header>
  );
}
