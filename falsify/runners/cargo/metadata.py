"""A workspace's packages and targets, from `cargo metadata`."""

import os

import msgspec
from msgspec import Struct

from falsify.runners.command.plans import Plan, ToolFailed

_NAMED_KINDS = ("bin", "example", "test", "bench")


class Target(Struct):
    name: str
    kind: list[str]
    src_path: str
    test: bool = True
    required_features: list[str] = msgspec.field(name="required-features", default_factory=list)

    @property
    def flag(self) -> str:
        """What selects it for `cargo test`."""
        return f"--{self.kind[0]}={self.name}" if self.kind[0] in _NAMED_KINDS else "--lib"


class Package(Struct):
    name: str
    id: str
    manifest_path: str
    targets: list[Target]
    features: dict[str, list[str]]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.manifest_path)


class Workspace(Struct):
    packages: list[Package]
    workspace_root: str

    def flags(self) -> dict[tuple[str, str], str]:
        """The flag of each target, by the source file and the crate that cargo names as it runs it."""
        return {
            (os.path.relpath(target.src_path, package.folder), target.name.replace("-", "_")): target.flag
            for package in self.packages
            for target in package.targets
        }


def read_workspace(plan: Plan, manifest: str, folder: str) -> Workspace:
    """Raises ToolFailed."""
    said = plan.ask(["cargo", "metadata", "--no-deps", "--format-version=1", "--manifest-path", manifest], folder)
    try:
        return msgspec.json.decode("".join(line for line in said.split("\n") if line.startswith("{")), type=Workspace)
    except msgspec.DecodeError as error:
        raise ToolFailed(f"`cargo metadata` cannot be read ({error})") from error
