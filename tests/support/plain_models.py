"""The arithmetic of Doc-to-LoRA, Text-to-LoRA and ICAE, written out as plainly as it can be.

It shares no code with the package. It takes one text at a time, in float64, adds each adapter to
the base model's weights, and decodes without a cache.
"""

import json
import math
from copy import deepcopy
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file


def silu(x):
    return x * torch.sigmoid(x)


class Weights(dict):
    """A checkpoint's tensors in float64, and the layers that they make."""

    def __init__(self, content):
        for key, value in content.items():
            if torch.is_tensor(value):
                self[key.removeprefix("_orig_mod.")] = value.double()

    def count(self, pattern):
        return sum(pattern.format(index) in self for index in range(len(self)))

    def linear(self, x, name):
        return x @ self[f"{name}.weight"].T + self.get(f"{name}.bias", 0)

    def rms(self, x, name):
        return self[f"{name}.weight"] * x / (x.square().mean(-1, keepdim=True) + 1e-6).sqrt()

    def layer_norm(self, x, name):
        x = x - x.mean(-1, keepdim=True)
        x = x / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt()
        return x * self[f"{name}.weight"] + self[f"{name}.bias"]

    def glu(self, x, name):
        gated = silu(self.linear(x, f"{name}.gate_proj")) * self.linear(x, f"{name}.up_proj")
        return self.linear(gated, f"{name}.down_proj")


class Base:
    """A language model as transformers itself computes it."""

    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float64, attn_implementation="eager"
        ).requires_grad_(False)
        self.layers = range(self.model.config.num_hidden_layers)

    def ids(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def user_turn(self, text):
        turn = [{"role": "user", "content": text}]
        return self.ids(
            self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        )

    def inputs(self, ids):
        return self.model.get_input_embeddings()(torch.tensor(ids))

    def plus(self, updates):
        """A copy with a matrix [out, in] added to the weights of each (layer, module)."""
        adapted = deepcopy(self)
        for (layer, module), update in updates.items():
            adapted.model.model.layers[layer].get_submodule(module).weight += update
        return adapted

    def logits(self, inputs):
        return self.model(inputs_embeds=inputs[None], use_cache=False).logits[0]

    def greedy_ids(self, inputs, budget):
        ends, ids = torch.tensor(self.model.generation_config.eos_token_id).view(-1).tolist(), []
        while len(ids) < budget and not (ids and ids[-1] in ends):
            ids.append(int(self.logits(inputs)[-1].argmax()))
            inputs = torch.cat([inputs, self.inputs(ids[-1:])])
        return ids

    def answer(self, inputs, budget):
        return self.tokenizer.decode(self.greedy_ids(inputs, budget), skip_special_tokens=True)


class D2L:
    def __init__(self, file, base):
        names = torch.serialization.get_unsafe_globals_in_checkpoint(file)
        classes = [(type("Any", (str,) * name.endswith("Type"), {}), name) for name in names]
        with torch.serialization.safe_globals(classes):
            content = torch.load(file, weights_only=True, map_location="cpu")
        self.alpha = content["hypernet_config"].lora_config.lora_alpha
        self.w, self.base = Weights(content), Base(base)

    def features(self, ids):
        """The input of each block, [L, T, H]. The last goes through the final norm."""
        model = self.base.model.model
        *states, last, _ = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        return torch.cat([*states, model.norm(last)])

    def block(self, x, context, name):
        w = self.w
        queries = w.rms(x, f"{name}.input_latents_layernorm")
        context = w.rms(context, f"{name}.input_context_layernorm")
        q = w.linear(queries, f"{name}.self_attn.q_proj").view(-1, 16, 128)
        k = w.linear(context, f"{name}.self_attn.k_proj").view(-1, 4, 128)
        v = w.linear(context, f"{name}.self_attn.v_proj").view(-1, 4, 128)
        heads = [
            (q[:, head] @ k[:, head // 4].T / math.sqrt(128)).softmax(-1) @ v[:, head // 4]
            for head in range(16)
        ]
        attended = w.linear(torch.cat(heads, -1), f"{name}.self_attn.o_proj")
        x = x + w.rms(attended, f"{name}.post_attention_layernorm")
        update = w.glu(w.rms(x, f"{name}.pre_ff_layernorm"), f"{name}.mlp")
        return x + w.rms(update, f"{name}.post_ff_layernorm")

    def perceiver(self, features):
        """One layer's rows [r, d] from its features [T, H]."""
        w = self.w
        context = w.glu(features, "aggregator.perceiver.modality_projection")
        for stack in ("aggregator.perceiver.encoder", "aggregator.perceiver.decoder"):
            x = w[f"{stack}.latents_q"]
            for index in range(w.count(stack + ".layers.{}.mlp.up_proj.weight")):
                x = self.block(x, context, f"{stack}.layers.{index}")
            context = w.rms(x, f"{stack}.layernorm")
        return context

    def embed(self, ids):
        """Z [L, r, d]"""
        w, rows = self.w, []
        for layer, features in enumerate(self.features(ids)):
            u = self.perceiver(features)
            for index in range(w.count("layers.{}.layers.0.weight")):
                name = f"layers.{index}.layers"
                t = w.layer_norm(u, f"{name}.0") @ w[f"{name}.1.weight"][layer]
                t = silu(t + w[f"{name}.1.bias"][0, layer, 0])
                t = t @ w[f"{name}.3.weight"][layer] + w[f"{name}.3.bias"][0, layer, 0]
                u = u + w.layer_norm(t, f"{name}.4")
            rows.append(u / u.norm(dim=-1, keepdim=True))
        return torch.stack(rows)

    def adapted(self, *chunks):
        """The base model under the adapters of these embeddings, and the constant one once."""
        w, width, updates = self.w, self.base.model.config.intermediate_size, {}
        for layer in self.base.layers:
            a, b = [], []
            for z in chunks:
                y = z[layer].double() @ w["head.weight"][layer]
                a.append(w["scaler_A.down_proj"][0, layer] * y[:, :width])
                b.append(w["scaler_B.down_proj"][0, layer] * y[:, width:])
            if "bias_A.down_proj" in w:
                a.append(w["bias_A.down_proj"][layer])
                b.append(w["bias_B.down_proj"][layer])
            updates[layer, "mlp.down_proj"] = self.alpha * torch.cat(b).T @ torch.cat(a)
        return self.base.plus(updates)


class T2L:
    def __init__(self, folder, base, encoder):
        self.w = Weights(torch.load(Path(folder, "hypermod.pt"), "cpu", weights_only=True))
        adapter = json.loads(Path(folder, "adapter_config.json").read_text())
        self.rank = adapter["r"]
        self.scale = adapter["lora_alpha"] / self.rank ** (0.5 if adapter["use_rslora"] else 1)
        self.base, self.tokenizer = Base(base), transformers.AutoTokenizer.from_pretrained(encoder)
        self.encoder = transformers.AutoModel.from_pretrained(
            encoder, dtype=torch.float64, attn_implementation="eager"
        ).requires_grad_(False)

    def text_vector(self, text):
        text = text.strip()
        limit = self.encoder.config.max_position_embeddings
        ids = self.tokenizer.encode(
            text + "." * text[-1].isalpha(), truncation=True, max_length=limit
        )
        first = self.encoder(torch.tensor([ids])).last_hidden_state[0, 0]
        return math.sqrt(len(first)) * first / first.norm()

    def embed(self, text):
        x = self.w.linear(self.text_vector(text), "task_encoder.mlp.0")
        return self.w.layer_norm(x, "task_encoder.mlp.1")

    def adapted(self, task):
        w, updates = self.w, {}

        def mlp(x, name):
            return silu(w.linear(silu(w.linear(x, f"{name}.1")), f"{name}.4"))

        targets = dict.fromkeys(key.split(".")[1] for key in w if key.startswith("heads."))
        width = self.base.model.config.hidden_size
        for layer in self.base.layers:
            for place, target in enumerate(targets):
                depth = w["layer_depth_encoder.0.weight"][layer]
                kind = w["layer_type_encoder.0.weight"][place]
                depth = w.layer_norm(depth, "layer_depth_encoder.1")
                kind = w.layer_norm(kind, "layer_type_encoder.1")
                x = mlp(torch.cat([task.double(), depth, kind]), "mixer")
                x = x + mlp(w.layer_norm(x, "mlp1.mlp.0"), "mlp1.mlp")
                x = x + mlp(w.layer_norm(x, "mlp2.mlp.0"), "mlp2.mlp")
                y = w.linear(mlp(w.layer_norm(x, "mlp3.0"), "mlp3"), f"heads.{target}")
                a = y[: self.rank * width].view(self.rank, -1) + w[f"AB_offset.A.{target}"][layer]
                b = y[self.rank * width :].view(self.rank, -1).T + w[f"AB_offset.B.{target}"][layer]
                updates[layer, f"self_attn.{target}"] = self.scale * b @ a
        return self.base.plus(updates)


class Icae:
    def __init__(self, file, base):
        w, self.base, updates = Weights(load_file(file)), Base(base), {}
        table = w["memory_token_embed.weight"]
        self.memory, self.instruction_marker = table[:-3], table[-1:]
        for layer in self.base.layers:
            for module in ("self_attn.q_proj", "self_attn.v_proj"):
                name = f"icae.base_model.model.model.layers.{layer}.{module}"
                a, b = w[f"{name}.lora_A.default.weight"], w[f"{name}.lora_B.default.weight"]
                updates[layer, module] = 32 / len(a) * b @ a
        self.encoder = self.base.plus(updates)

    def embed(self, text):
        """The slots [M, H] of the first segment, which has four tokens a slot."""
        ids = [self.base.tokenizer.bos_token_id, *self.base.ids(text)][: 4 * len(self.memory)]
        inputs = torch.cat([self.base.inputs(ids), self.memory])
        return self.encoder.model.model(inputs_embeds=inputs[None]).last_hidden_state[0, len(ids) :]

    def inputs(self, slots, prompt):
        base = self.base
        before = base.inputs([base.tokenizer.bos_token_id, *base.ids("[INST]")])
        after = base.inputs(base.ids(prompt) + base.ids("[/INST]"))
        return torch.cat([before, slots.double(), self.instruction_marker, after])
