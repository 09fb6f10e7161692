"""What `doc2lora-lab check` looks at. Nothing here downloads a model or asks one anything."""
