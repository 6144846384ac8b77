"""An API as an MCP server. It knows nothing of governance: it is served through the proxy's gate, like any other."""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from witseal.apis.calling import Outcome, call_tool
from witseal.apis.calling.exchange import CallLimits
from witseal.apis.model import Api, Json
from witseal.errors import WitsealError
from witseal.net.client import new_client
from witseal.store.lockfile import Definition
from witseal.store.watched import WatchedFile
from witseal.tools.gate import ToolGate
from witseal.version import __version__

OUTAGE_KEY = "witseal/outage"
_LOOK_SECONDS = 0.25

Context = ServerRequestContext[httpx2.AsyncClient]


def blames_tool(result: Json) -> bool:
    return result.get("_meta", {}).get(OUTAGE_KEY) is True


class ApiServer:
    """The MCP server for one client. It follows the stored API, so a repair or a rollback reaches that client."""

    def __init__(
        self, gate: ToolGate, stored: WatchedFile[Api | None], choose: Callable[[Api], list[str]], limits: CallLimits
    ) -> None:
        self._gate, self._stored, self._choose, self._limits = gate, stored, choose, limits
        self._api: Api | None = None
        self._tools: dict[str, Definition] = {}
        self._refreshing = threading.Lock()
        self._bus = InMemorySubscriptionBus()
        self._handshaken: Context | None = None
        self.server = Server(
            gate.server,
            version=__version__,
            lifespan=self._lifespan,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self.server.add_notification_handler("notifications/initialized", types.NotificationParams, self._meet)
        gate.catch_up = self._refresh
        self._refresh()

    @asynccontextmanager
    async def _lifespan(self, _: Any) -> AsyncIterator[httpx2.AsyncClient]:
        async with new_client() as client, anyio.create_task_group() as tasks:
            tasks.start_soon(self._announce_changes)
            yield client
            tasks.cancel_scope.cancel()

    async def _meet(self, context: Context, _: Any) -> None:
        self._handshaken = context

    async def _announce_changes(self) -> None:
        announced = self._tools
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            self._refresh()
            if announced is not self._tools:
                announced = self._tools
                await self._bus.publish(ToolsListChanged())
                if self._handshaken:
                    await self._handshaken.session.send_tool_list_changed()

    def _refresh(self) -> None:
        """An API that cannot be read has no tools."""
        with self._refreshing:
            try:
                api = self._stored.read()
            except WitsealError as error:
                if self._api is not None:
                    self._gate.warn(str(error))
                api = None
            if api is not self._api:
                self._api, self._tools = api, {name: api.tools[name] for name in self._choose(api)} if api else {}
                self._gate.see(self._tools.values())
                self._gate.keep_only(self._tools)

    async def _list(self, *_: Any) -> types.ListToolsResult:
        self._refresh()
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, self._tools.values())))

    async def _call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        # The definition may have changed since the call was judged. Only one that is approved may be acted on.
        self._refresh()
        if (definition := self._tools.get(params.name)) is None:
            outcome = Outcome(f"Nothing was sent: this server has no tool {params.name}", is_error=True)
        elif not self._gate.may_go_on(params.name):
            outcome = Outcome("Nothing was sent: the tool has just been changed or stopped", is_error=True)
        else:
            outcome = await call_tool(
                context.lifespan_context,
                self._gate.server,
                definition,
                params.arguments or {},
                self._limits,
                self._gate.caller.environment,
            )
        images = [types.ImageContent(data=data, mime_type=media_type) for data, media_type in outcome.images]
        return types.CallToolResult(
            content=[types.TextContent(text=outcome.text), *images],
            is_error=outcome.is_error,
            _meta={OUTAGE_KEY: True} if outcome.is_outage else None,
        )
