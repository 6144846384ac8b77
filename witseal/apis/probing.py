"""Call an API's tools with no MCP client, through the gate and onto the chain."""

import anyio

from witseal.apis.calling import Outcome, call_tool
from witseal.apis.calling.exchange import CallLimits
from witseal.apis.model import SAFE_METHODS, Api, Json, http_of, risk_of
from witseal.net.client import new_client
from witseal.process.capture import Capture
from witseal.process.completion import Completion
from witseal.recorder.caller import Caller
from witseal.recorder.recorder import Recorder
from witseal.store.lockfile import Definition
from witseal.tools.gate import ToolGate
from witseal.wording import explain_denial


def can_be_probed(definition: Definition) -> bool:
    """Whether a tool only reads, by its method and its class, and has no required argument to be made up."""
    only_reads = http_of(definition)["method"] in SAFE_METHODS and risk_of(definition) <= "C1"
    return only_reads and "required" not in definition["inputSchema"]


class Prober:
    """Calls the tools of one API through the gate, as the watcher does. Methods raise StorageError."""

    def __init__(
        self, recorder: Recorder, caller: Caller, api: Api, limits: CallLimits, lockfile: str | None = None
    ) -> None:
        self._api, self._limits = api, limits
        self.gate = ToolGate(recorder, caller, api.name, lockfile=lockfile)
        self.gate.see(api.tools.values())

    def call(self, tool: str, arguments: Json) -> Outcome:
        call = self.gate.begin(tool, arguments)
        if call.refusal:
            return Outcome("\n".join(explain_denial(call.refusal, None)), is_error=True)
        outcome, completion = anyio.run(self._send, tool, arguments), Completion()
        completion.stdout = Capture(outcome.text.encode(errors="backslashreplace"))
        completion.error = "the tool reported an error" if outcome.is_error else None
        call.finish(completion, failed=outcome.is_outage or (None if outcome.is_error else False))
        return outcome

    async def _send(self, tool: str, arguments: Json) -> Outcome:
        async with new_client() as client:
            return await call_tool(
                client, self._api.name, self._api.tools[tool], arguments, self._limits, self.gate.caller.environment
            )
