import { useState } from "preact/hooks";

import { getCaller } from "../../api/calls";
import { ApiError } from "../../api/http";
import { setToken, token } from "../../api/session";
import { Actions, Button } from "../../controls/buttons";
import { Dialog } from "../../controls/dialog";
import { Form, TextField } from "../../controls/fields";
import { useAction } from "../../controls/hooks";
import { Notice } from "../../controls/states";

/** It covers the view and does not replace it, so a token that expires loses nothing typed. */
export function SignIn() {
  const [text, setText] = useState("");
  const { run, isBusy, error } = useAction();
  const submit = async () => {
    const secret = text.trim();
    if (!/^[!-~]+$/.test(secret))
      throw new Error("A token has only ASCII characters, and no spaces.");
    await getCaller(secret);
    setToken(secret);
  };
  const isUnknown = error instanceof ApiError && error.status === 401;
  return (
    <Dialog title="Sign in to fitd">
      <Form onSubmit={() => run(submit)}>
        <p>
          {token.value
            ? "The server no longer accepts your token."
            : "This server requires a token."}
        </p>
        <TextField
          label="Token"
          hint="It is kept for this tab only."
          problem={isUnknown ? "The server does not know this token." : error?.message}
          value={text}
          onChange={setText}
          isSecret
          isRequired
        />
        {!isSecureContext && (
          <Notice tone="doubt">Without TLS, the token crosses the network unencrypted.</Notice>
        )}
        <Actions>
          <Button kind="primary" isInactive={isBusy}>
            Sign in
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
