"""Doc-to-LoRA: a document's latent, its adapter, and the text it decodes to."""
