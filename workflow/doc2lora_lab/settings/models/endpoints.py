"""A chat model behind an OpenAI-compatible endpoint, as a config names it."""

import re
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, PositiveFloat, PositiveInt

from doc2lora_lab.settings.base import Inert
from doc2lora_lab.settings.models.base import Model

if TYPE_CHECKING:
    from doc2lora_lab.models.chat.endpoint import EndpointChat


# These messages never quote the value, which may be a key pasted in the wrong place.
def _check_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("an endpoint's url looks like https://HOST/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("a url holds no password or query; name a key with `key_variable`")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, never the key")
    return name


def _check_body(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(body.keys() & {"model", "messages", "stream", "api_key"}):
        raise ValueError(f"{taken[0]!r} cannot be set here")
    return body


class EndpointSettings(Model):
    kind: Literal["endpoint"]
    url: Inert[Annotated[str, AfterValidator(_check_url)]]
    """The base address of an OpenAI-compatible server, such as `http://127.0.0.1:8000/v1`."""
    model: str = Field(min_length=1)
    """The model's name at that server."""
    revision: str | None = None
    """Any text. Another one asks afresh, as when a name has come to mean another model."""
    key_variable: Inert[Annotated[str, AfterValidator(_check_variable)] | None] = None
    """The environment variable that holds the key."""
    body: Annotated[dict[str, JsonValue], AfterValidator(_check_body)] = Field(default_factory=dict)
    """Further fields of each request, such as a pinned provider. A null removes a field."""
    concurrency: Inert[int] = Field(default=8, ge=1, le=256)
    """How many calls are under way at once."""
    attempts: Inert[PositiveInt] = 6
    """How often a call that fails is tried."""
    backoff: Inert[PositiveFloat] = 1.0
    """The seconds before the second try. They double, or follow `Retry-After`, up to 120."""
    timeout: Inert[PositiveFloat] = 300.0
    """The seconds to wait for a reply."""
    dtype: Literal["auto"] = "auto"

    is_remote: ClassVar[bool] = True
    _transport: ClassVar[set[str]] = {
        "key_variable",
        "concurrency",
        "attempts",
        "backoff",
        "timeout",
    }
    # Without the url, a cache outlives a server's port and a cloud project's name.
    _not_in_key = Model._not_in_key | _transport | {"url"}

    def hosted_models(self) -> list[str]:
        # A server of one's own may name its model by a path, whose folders stay out of tables.
        return [self.model.rpartition("/")[2] if self.model.startswith(("/", "~")) else self.model]

    def load(self, device: str = "auto", **body: Any) -> "EndpointChat":
        from doc2lora_lab.models.chat.endpoint import EndpointChat

        transport = self.model_dump(include=self._transport)
        return EndpointChat(self.url, self.model, body=body | self.body, **transport)
