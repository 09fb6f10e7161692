"""The chat models that a config can name."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from doc2lora_lab.settings.base import ModelName
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.endpoints import EndpointSettings

if TYPE_CHECKING:
    from doc2lora_lab.models.protocols import Chat


class LocalChatSettings(Model):
    kind: Literal["local"]
    model: ModelName
    """A chat model's name on Hugging Face, or its folder."""

    def load(self, device: str) -> "Chat":
        from doc2lora_lab.models.chat.local_chat import LocalChat

        return LocalChat.load(self.model, device, self.dtype)


ChatSettings = Annotated[LocalChatSettings | EndpointSettings, Field(discriminator="kind")]
