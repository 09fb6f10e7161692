"""Stops an installation that cannot work, before pip fetches or compiles any library."""

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging import tags

# Those of torch's wheels, less Windows, where Snakemake's shell commands and our jobs do not run.
PLATFORMS = {"manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "macosx_14_0_arm64"}


class RequirePlatform(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, object]) -> None:
        if PLATFORMS.isdisjoint(tags.platform_tags()):
            raise SystemExit(
                "doc2lora-lab needs Linux with glibc 2.28 or later, or macOS 14 or later on Apple "
                "silicon. On Windows, use WSL. On an older cluster, use envs/apptainer.def."
            )
