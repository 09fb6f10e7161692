import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from transformers import LlamaConfig, LlamaModel

from doc2lora_lab.models.attention import attend, tune_for_cpu


@given(
    st.sampled_from([1, 5, 128, 129, 300]),
    st.sampled_from([(1, 1), (4, 4), (6, 2)]),
    st.sampled_from(["none", "causal", "padded on the left", "after a prefix", "scattered"]),
    st.integers(0, 99),
)
def test_it_is_torchs_attention(queries, heads, masking, seed):
    torch.manual_seed(seed)
    keys = queries + 7 * (masking == "after a prefix")
    query, (key, value) = torch.randn(2, heads[0], queries, 8), torch.randn(2, 2, heads[1], keys, 8)
    mask = torch.ones(2, 1, queries, keys, dtype=torch.bool)
    if masking == "scattered":
        mask = torch.rand(mask.shape) < 0.3
    elif masking != "none":
        mask = mask.tril(keys - queries)
    if masking == "padded on the left":
        mask[..., : queries // 2] = False
    given_mask = None if masking in ("none", "causal") else mask
    ours = attend(query, key, value, given_mask, causal=masking == "causal")
    expected = F.scaled_dot_product_attention(query, key, value, mask, scale=1, enable_gqa=True)
    sees = mask.any(-1)[:, 0]
    torch.testing.assert_close(ours[sees], expected.transpose(1, 2)[sees])
    assert ours.isfinite().all()


@torch.no_grad()
def test_scores_beyond_float16_change_nothing():
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "vocab_size": 9}
    model = LlamaModel(LlamaConfig(num_hidden_layers=1, **sizes)).half()
    for projection in model.layers[0].self_attn.q_proj, model.layers[0].self_attn.k_proj:
        projection.weight.copy_(300 * torch.eye(8))
    ids = torch.arange(9)[None]
    expected = model(ids).last_hidden_state
    tune_for_cpu(model)
    torch.testing.assert_close(model(ids).last_hidden_state, expected)
