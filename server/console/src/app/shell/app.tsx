import { useLayoutEffect, useRef } from "preact/hooks";

import { getCaller } from "../../api/calls";
import { isDisconnected, needsToken } from "../../api/session";
import { useLoad, useStore } from "../../controls/hooks";
import { Loaded } from "../../controls/states";
import { CallerContext } from "../caller";
import { route } from "../routes";
import { SignIn } from "./sign_in";
import { TopBar } from "./top_bar";
import { identityOf, View } from "./view";

export function App() {
  const caller = useLoad(getCaller, []);
  const here = useStore(route);
  const isAway = useStore(isDisconnected);
  const isLocked = useStore(needsToken);
  const main = useRef<HTMLElement>(null);
  const identity = identityOf(here);
  const shown = useRef(identity);
  useLayoutEffect(() => {
    if (shown.current === identity) return;
    shown.current = identity;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [identity]);
  return (
    <CallerContext.Provider value={caller.value}>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <TopBar caller={caller.value} section={here.parts[0]} />
      <div class="away" role="status">
        {isAway && <p>The server is not responding. Reconnecting… What you typed is kept.</p>}
      </div>
      <main ref={main} class="stack" tabIndex={-1}>
        <Loaded from={caller}>{() => <View key={identity} route={here} />}</Loaded>
      </main>
      {isLocked && <SignIn />}
    </CallerContext.Provider>
  );
}
