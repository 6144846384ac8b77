// Which keys an event has, and of what type (step 1). A key that is not named here may hold anything.
//
// A shape is a test, a list of one shape, or an object of shapes. A key that ends in "?" may be absent.

/** Where `value` departs from `shape`, as a path such as ".versions.witseal_runtime"; or null if it fits. */
function misfit(value, shape) {
  if (typeof shape === "function") {
    const answer = shape(value); // True, false, or the shape that this value must have.
    return typeof answer === "boolean" ? (answer ? null : "") : misfit(value, answer);
  }
  if (Array.isArray(shape) ? !Array.isArray(value) : !isObject(value)) return "";
  for (const name of Object.keys(Array.isArray(shape) ? value : shape)) {
    const key = name.endsWith("?") ? name.slice(0, -1) : name;
    if (key !== name && value[key] === undefined) continue;
    const path = misfit(value[key], Array.isArray(shape) ? shape[0] : shape[name]);
    if (path !== null) return `.${key}${path}`;
  }
  return null;
}

function demandShape(value, shape, step, what) {
  const path = misfit(value, shape);
  if (path !== null) throw new Invalid(step, `${what} is malformed: $${path} is missing or has a wrong value`);
}

const anything = (value) => value !== undefined;
const absent = (value) => value === undefined;
const text = (value) => typeof value === "string";
const flag = (value) => typeof value === "boolean";
const integer = Number.isSafeInteger;
const count = (value) => integer(value) && value >= 0;
const orNull = (shape) => (value) => value === null || shape;
const oneOf = (...words) => (value) => words.includes(value);
const pair = (first, second) => (value) =>
  Array.isArray(value) && value.length === 2 && first(value[0]) && second(value[1]);

/** An object with all the keys of `shape`, and no other. */
const exactly = (shape) => (value) =>
  isObject(value) && Object.keys(value).every((key) => Object.hasOwn(shape, key)) && shape;

function time(value) {
  if (!text(value) || !/^(?!0000)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z$/.test(value)) return false;
  const seconds = value.slice(0, 19);
  return new Date(`${seconds}Z`).toJSON()?.startsWith(seconds) ?? false; // Date turns 30 February into March.
}

const RISK_CLASSES = ["C0", "C1", "C2", "C3", "C4"];
const decisionWord = oneOf("allow", "deny", "require-approval");
const riskClass = oneOf(...RISK_CLASSES);
const actionType = oneOf("shell_command", "file_write", "file_read", "tool_call");
const identityOrigin = oneOf("configured", "fallback");
const standing = oneOf("untrusted", "trusted", "restricting");
const PRINCIPAL = { type: text, identifier: text, "identity_origin?": identityOrigin };
const HEAD = { sequence: integer, event_hash: text };
const RATING = { risk_class: riskClass, tags: [text], understood: flag };
const KEY_ROTATION = exactly({ previous_key: text, new_key: text, previous_signature: text, new_signature: text });

const INTENTS = {
  shell_command: { cwd: text, executable: text, args: [text], executable_resolved: orNull(text), use_tty: flag },
  file_write: {
    cwd: text, path: text, "paths?": [text], mode: text,
    content_size_bytes: orNull(count), content_hash: orNull(text), "content_digest?": text,
  },
  file_read: { cwd: text, path: text, "paths?": [text] },
  tool_call: { cwd: text, tool: text },
};

const CLASSIFIED_INTENT = {
  ...RATING,
  intent_id: text, classification_reasons: [text], classifier_version: text,
  line: orNull(text), workspace: orNull(text), redacted: flag,
  intent: (intent) => actionType(intent?.action_type) && INTENTS[intent.action_type],
  parts: [{
    ...RATING,
    action_type: actionType, reasons: [text], "argv?": [text], "path?": text, "tool?": text, "program?": text,
    "paths?": [text], "global_options?": [count], "hosts?": [text], "defined_in?": text,
  }],
  "stakes?": [{
    part: count, unsaved_work: oneOf("none", "some", "unknown"), "snapshot_covers?": flag, "remark?": text,
    "file_count?": count, "files?": [text], "commit_count?": count, "commits?": [{ ref: text, subject: text }],
  }],
};

const MEMORY = {
  at: integer,
  runs: [{
    part: count, place: orNull(text),
    "needs?": [count], "shown?": flag, "repeats?": flag, "edits?": [text], "hosts?": [text],
  }],
  notes: [{
    pack_id: text, rule_id: text, kind: text, scope: text, key: text,
    "targets?": [count], "steps?": [pair(count, count)], "resets?": [count], "edits?": [count],
    "broken?": [pair(count, text)], "max_calls?": count, "window_seconds?": count, "perishes?": flag, "place?": text,
  }],
};

const POLICY_DECISION = {
  outcome: decisionWord, reason: text, part: orNull(count),
  matched_rule: orNull({ pack_id: text, pack_version: text, rule_id: text, "standing?": standing }),
  active_pack_hashes: [{ pack_id: text, version: text, content_hash: text, "standing?": standing }],
  "suggestion?": text, "asking_rules?": [orNull(text)], "hold?": text, "failure?": text, "memory?": MEMORY,
  "effects?": flag, "confine?": { write: [text], read: [text], network: flag },
};

const APPROVAL = {
  approval_id: text, outcome: oneOf("approved", "rejected", "timed_out", "cancelled", "delegated"),
  principal: PRINCIPAL, prompted_at: time, resolved_at: time, timeout_seconds: count,
  "reason?": text, "request_id?": text, "grant_ids?": [text],
};

const EFFECTS = {
  created: count, changed: count, deleted: count, ignored_trees: count, complete: flag, overlapped: flag,
  "unsaved?": count, "snapshot?": text,
};

const EXECUTION_RESULT = {
  started_at: orNull(time), finished_at: time, executable_resolved: orNull(text), exit_code: orNull(integer),
  signal: orNull(text), spawn_error: orNull(text), error: orNull(text), timed_out: flag,
  stdout: { total_bytes: count }, stderr: { total_bytes: count }, streams_merged: flag, later_output_unrecorded: flag,
  content_blob: orNull(text), "effects?": EFFECTS, "masked?": count, "unmasked?": count, "withheld?": text,
};

const EVERY_EVENT = {
  kind: text, sequence: count, "previous_event_hash?": orNull(text), event_hash: text, event_id: text, receipt_id: text,
  chain_segment_id: text, timestamp: time, originating_node: text, versions: { witseal_runtime: text },
  "content_blob?": text, "outcome?": orNull(text),
};

const OF_AN_AGENT = {
  source: text, mode: oneOf("gate", "witness"), agent_identifier: text, session_id: orNull(text), "run_id?": text,
  "transcript_row?": text,
};
const IN_A_TURN = { ...OF_AN_AGENT, "turn?": { "prompt_event_id?": text, "model?": text, "subagent?": text } };

const ACTION = {
  ...IN_A_TURN,
  classified_intent: CLASSIFIED_INTENT, policy_decision: POLICY_DECISION, approval: orNull(APPROVAL),
  execution_result: orNull(EXECUTION_RESULT), outcome: text, parent_event_id: orNull(text),
  "identity_origin?": identityOrigin, "parent_session_ids?": [text], "undoes?": [text],
  "intent_recorded_event_id?": text, "takes_over_event_id?": text, "closed_because?": text,
  "client_call?": { tool: orNull(text), call_id: orNull(text), subagent: orNull(text) },
  "skill?": { name: orNull(text), invoked_by: orNull(text) },
  "after_the_fact?": { cause: text, event_id: orNull(text) },
  "tool_definition?": { definition_hash: orNull(text), pin: text },
  "unreported_effects?": EFFECTS,
  "confinement?": {
    enforced: flag, "reason?": text, "mechanism?": text, "abi?": count, "temporary?": text,
    "writable?": [text], "readable?": [text], "hidden?": [text], "blocked?": [text],
  },
};

const NOT_AN_ACTION = { classified_intent: absent, policy_decision: absent, execution_result: absent, outcome: absent };
const IN_A_WORKSPACE = { ...OF_AN_AGENT, "workspace?": text };

const OTHER_KINDS = {
  repair: {
    repair: oneOf("newline_restored", "torn_line_set_aside"),
    "set_aside?": { file: text, total_bytes: count, content_hash: text },
  },
  prompt: { ...IN_A_TURN, ...IN_A_WORKSPACE, "author?": text, "queued?": flag },
  interruption: { ...IN_A_TURN, ...IN_A_WORKSPACE, cause: text, "error?": text },
  claim_check: {
    ...IN_A_TURN,
    ...IN_A_WORKSPACE,
    claim_check: {
      verdict: text, confidence_percent: orNull(count), self_reported: flag, actions: count, covers: [text],
      claims: (claims) => isObject(claims) && Object.values(claims).every(count),
      sent_back: flag, "went_wrong_at?": [text],
    },
  },
  handoff: {
    ...IN_A_TURN,
    "parent_event_id?": text, "parent_session_ids?": [text], handoff: { to_agent: text, to_session_id: orNull(text) },
  },
  run: {
    ...IN_A_WORKSPACE,
    "started?": {
      argv: [text], cwd: text, profile: orNull(text), allowed_hosts: [text],
      writable: [text], read_only: [text], hidden: [text], private: [text],
    },
    "ended?": { exit_code: integer, "error?": text },
  },
  starts: {
    ...IN_A_WORKSPACE,
    "parent_event_id?": text,
    starts: { count, programs: [text], risk_class: riskClass, would_block: count, refused: count },
  },
  pin: {
    tool: text,
    pin: {
      state: text, definition_hash: orNull(text), "pinned_hash?": orNull(text),
      "principal?": PRINCIPAL, "at?": text, "key?": text, "signature?": text,
    },
  },
  kill: { tool: text, kill: { state: text, reason: orNull(text), principal: PRINCIPAL } },
  grant: {
    grant: {
      grant_id: text, state: text, principal: PRINCIPAL, scope: oneOf("session", "workspace", "always"),
      "session_id?": text, "workspace?": text, rules: [text], "request_id?": text,
      kinds: [{
        ...RATING,
        action_type: actionType, "program?": text, "args?": [text], "exact?": flag, "tool?": text,
        "hosts?": [text], "paths?": [text], "folders?": [text],
      }],
    },
  },
  breaker: { tool: text, breaker: { state: text, failures: count, "principal?": PRINCIPAL } },
  api: {
    api: {
      name: text, state: text, "principal?": PRINCIPAL, "tools?": count, "api_hash?": text, "snapshot?": orNull(text),
      "source?": text, "origins?": [text], "key?": text, "to?": text,
      "changes?": [{ tool: text, change: text, verdict: text, repair: text, definition_hash: orNull(text) }],
      "pins?": [{ tool: text, state: text, definition_hash: orNull(text) }],
      "findings?": [{ tool: text, state: text, repair: orNull(text) }],
    },
  },
  gap: { recorded_head: HEAD },
  purge: {
    purge: {
      "before?": text, "events?": [text], blobs: count, total_bytes: count, principal: PRINCIPAL, reason: orNull(text),
      "unnamed_blobs?": count, "snapshots?": count,
    },
  },
  rotation: {
    previous_segment: {
      name: text, total_bytes: count, head: orNull(HEAD), damage: orNull(text), "recorded_head?": HEAD,
      checkpoint: orNull({ origin: text, size: count, root: text }),
    },
    open_intents: [{ ...EVERY_EVENT, ...ACTION, kind: oneOf("action") }],
  },
  key_rotation: { key_rotation: KEY_ROTATION },
};

/** The whole shape of each kind that this release knows. */
const KINDS = new Map([
  ["action", { ...EVERY_EVENT, ...ACTION }],
  ...Object.entries(OTHER_KINDS).map(([kind, own]) => [kind, { ...EVERY_EVENT, ...NOT_AN_ACTION, ...own }]),
]);

/** Whether a value has only ASCII keys and exact integers, as each event must. */
function isPlain(value) {
  if (Array.isArray(value)) return value.every(isPlain);
  if (!isObject(value)) return !(value instanceof OtherNumber);
  return Object.keys(value).every((key) => /^[\0-\x7f]*$/.test(key) && isPlain(value[key]));
}
