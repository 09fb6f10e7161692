"""How the base models' tokenizers split text when the released checkpoints were trained."""

from typing import Any

from doc2lora_lab.progress import say

# By architecture and vocabulary size. The ids are those in Doc-to-LoRA's and ICAE's code.
_KNOWN_IDS = {
    ("qwen3", 151_936): {
        "<|im_start|>system\n<|im_end|>\n": [151644, 8948, 198, 151645, 198],
        "<|im_start|>assistant\n": [151644, 77091, 198],
    },
    ("gemma2", 256_000): {
        "<bos><start_of_turn>user\n\n\n": [2, 106, 1645, 110],
        "<end_of_turn>\n<start_of_turn>model\n": [107, 108, 106, 2516, 108],
    },
    ("mistral", 32_000): {
        "<s> [INST] \n\n": [1, 733, 16289, 28793, 28705, 13, 13],
        "[/INST]": [733, 28748, 16289, 28793],
    },
}


def warn_of_other_ids(config: Any, tokenizer: Any) -> None:
    """A tokenizer that a later transformers builds differently would move every point unseen."""
    vocabulary = config.model_type, getattr(config, "vocab_size", 0)
    for text, known in _KNOWN_IDS.get(vocabulary, {}).items():
        if (ids := tokenizer.encode(text, add_special_tokens=False)) != known:
            say(
                f"Warning: {tokenizer.name_or_path} splits {text!r} into {ids}, but the released "
                f"checkpoints were trained with {known}. Results may differ from the paper's."
            )
