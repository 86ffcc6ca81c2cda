"""Works out a config's providers and graders, and the targets that they make with its prompts."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.facts import FILE, Site, Use
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.limits import MAX_TARGETS
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import ConfigFile, ProviderSpec
from evalens.formats.promptfoo.kinds import DATA_SUFFIXES
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.prompts import Prompt, read_prompts
from evalens.formats.promptfoo.providers import Maker, normal_provider, with_env
from evalens.formats.promptfoo.reading import OWN_OUTPUT
from evalens.formats.promptfoo.uses import TOOL
from evalens.syntax.spans import Finding, KeyPath

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_PROVIDER = Reader(ProviderSpec, "A provider", TOOL, ("transform",))
_TIMEOUT = 300.0
_DEFAULT_GRADERS = {"text": "openai:chat:gpt-6-sol", "embedding": "openai:embedding:text-embedding-3-large"}


class Provider(Struct, frozen=True):
    written: ProviderSpec
    # Where it is written. What is wrong with it is reported under this path.
    site: Site
    path: KeyPath

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.written.label, self.written.id)))

    @property
    def name(self) -> str:
        """Results show it, so it leaves out the parts of a URL that can hold a key."""
        name = (self.written.id or "provider").removeprefix(uses.PREFIX)
        return self.written.label or (re.sub(r"(?<=//)[^/]*@|\?.*", "", name) if name.startswith("http") else name)


class Column(Struct, frozen=True, eq=False):
    """One provider with one prompt, or a grader with none."""

    name: str
    provider: Provider
    prompt: Prompt | None
    # None if it cannot be used.
    spec: Any
    needs: tuple[Use, ...] = ()


def is_named(names: tuple[str, ...], wanted: Sequence[str] | None) -> bool:
    """A name can be given by its start, followed by `*` or up to a colon. None takes any."""
    if wanted is None:
        return True
    starts = tuple(one[:-1] if one.endswith("*") else f"{one}:" for one in wanted)
    return any(name in wanted or name.startswith(starts) for name in names)


def numbered(name: str, seen: Counter[str]) -> str:
    """With a number from its second time on."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"


class Lineup:
    def __init__(self, linked: PromptfooLinked, config: ConfigFile, parts: list[Part]) -> None:
        self._linked = linked
        self._config = config
        self._names: Counter[str] = Counter()
        self._count = 0
        default = linked.layering.default
        # What `defaultTest` lays over each provider's settings.
        self._overrides = (
            {use.value[0]: json.loads(use.value[1]) for use in default.uses(uses.OVERRIDE)} if default else {}
        )
        self.prompts = read_prompts(config.prompts, linked)
        # By the JSON of a test's own provider, and None for the config's.
        self.columns: dict[str | None, list[Column]] = {None: self._columns(self._own_providers())}
        # By the JSON of what names them, and then by `text` or `embedding`.
        self.graders: dict[str, dict[str, Column]] = {}
        for part in parts:
            for use in part.facts.uses:
                if use.what == uses.PROVIDER:
                    self._add_provider(part.site, use)
                elif use.what == uses.GRADER:
                    self.graders.setdefault(use.value, self._read_graders(json.loads(use.value), part.site, use.path))
        self._named_grader = config.command_line and config.command_line.grader
        self.default_graders: dict[str, Column] = {}
        if any(part.uses(uses.NEEDS_MODEL) for part in parts):
            # Its graders come before promptfoo's own, so the config depends on it.
            _ = linked.project
            names = _DEFAULT_GRADERS | ({"text": self._named_grader} if self._named_grader else {})
            self.default_graders = self._read_graders(names, linked.head, ("commandLineOptions", "grader"))
            # promptfoo has this one grade before it turns to a model of its own choice.
            if default and not self._named_grader:
                for use in default.uses(uses.PROVIDER):
                    self.default_graders |= self._read_graders(json.loads(use.value), default.site, use.path)

    def columns_of(self, layers: Layers) -> list[Column]:
        providers = None if layers.provider else layers.settings.get("providers")
        prompts = layers.settings.get("prompts")
        return [
            one
            for one in self.columns[layers.provider]
            if is_named(one.provider.names, providers) and one.prompt and is_named(one.prompt.names, prompts)
        ]

    def grader(self, role: str, named: Any) -> Column | None:
        """The one that an assertion or its test names, or else that of `commandLineOptions`."""
        if named is not None:
            return self.graders[uses.frozen(named)][role]
        return self.default_graders.get(role) if role == "text" and self._named_grader else None

    def _own_providers(self) -> list[Provider]:
        key = "targets" if self._config.providers is None else "providers"
        written, head = getattr(self._config, key), self._linked.head
        if not isinstance(written, list):
            return [] if written is None else self._providers(written, head, (key,))
        return [one for index, item in enumerate(written) for one in self._providers(item, head, (key, index))]

    def _add_provider(self, site: Site, use: Use) -> None:
        providers = self._providers(json.loads(use.value), site, use.path)
        if use.value not in self.columns:
            if providers[0].written.id == OWN_OUTPUT:
                providers = self._transforming(providers[0])
            self.columns[use.value] = self._columns(providers)
            return
        # This reports what is wrong with it at this place too.
        for provider in providers:
            self._spec(provider, None)

    def _transforming(self, own: Provider) -> list[Provider]:
        """A test's own output goes through the `transform` of each of the config's providers."""
        transforms = dict.fromkeys(column.provider.written.transform for column in self.columns[None])
        return [replace(own, written=own.written.model_copy(update={"transform": one})) for one in transforms] or [own]

    def _read_graders(self, written: Any, site: Site, path: KeyPath) -> dict[str, Column]:
        roles = [role for role in _DEFAULT_GRADERS if isinstance(written, dict) and role in written]
        found = {}
        for role, one, at in [(role, written[role], (*path, role)) for role in roles] or [("", written, path)]:
            provider = self._providers(one, site, at)[0]
            if role == "embedding" or re.search(r":embeddings?(:|$)", provider.written.id):
                found["embedding"] = Column(provider.name, provider, None, self._embeddings(provider))
            else:
                found["text"] = Column(provider.name, provider, None, self._spec(provider, None)[0])
        return found

    def _providers(self, written: Any, site: Site, path: KeyPath) -> list[Provider]:
        """One, or those of a file. One that cannot be read is there too, so that its results are errors."""
        provider = self._provider(written, site, path)
        name = uses.file_named(provider.written.id)
        if name is None or not name.lower().endswith(DATA_SUFFIXES):
            return [provider]
        with self._linked.reading(site, path):
            value = self._linked.value_of(name)
            return [
                self._provider(one, site, path) for one in (value if isinstance(value, list) and value else [value])
            ]
        return [Provider(ProviderSpec.model_construct(id=""), site, path)]

    def _provider(self, written: Any, site: Site, path: KeyPath) -> Provider:
        if isinstance(written, ProviderSpec):
            return Provider(written, site, path)
        spec, findings = _PROVIDER.read({"id": written} if isinstance(written, str) else normal_provider(written))
        for finding in uses.placed(findings, path):
            self._linked.report(site, finding)
        return Provider(spec or ProviderSpec.model_construct(id=""), site, path)

    def _columns(self, providers: list[Provider]) -> list[Column]:
        columns: list[Column] = []
        for provider in providers:
            prompts = [prompt for prompt in self.prompts if is_named(prompt.names, provider.written.prompts)]
            self._count += len(prompts)
            if self._count > MAX_TARGETS:
                self._linked.refuse(f"Its providers and prompts make more than {MAX_TARGETS:,} targets.", ("prompts",))
                break
            if not prompts:
                message = "No prompt has any of these labels or ids, so this provider would get none."
                self._linked.report(provider.site, Finding("unknown-label", message, (*provider.path, "prompts")))
            for prompt in prompts or self.prompts[:1]:
                name = f"{provider.name}/{prompt.name}" if len(self.prompts) > 1 else provider.name
                columns.append(Column(numbered(name, self._names), provider, prompt, *self._spec(provider, prompt)))
        return columns

    def _settings(self, provider: Provider, prompt: Prompt | None) -> tuple[dict[str, Any], dict[str, str]]:
        env = with_env((self._config.env or {}) | (provider.written.env or {}), {})
        config = provider.written.config or {}
        if prompt:
            config = config | (prompt.config or {}) | self._overrides
        return with_env(config, env), env

    def _spec(self, provider: Provider, prompt: Prompt | None) -> tuple[Any, tuple[Use, ...]]:
        """With the variables and the filters that its settings need. The spec is None if it cannot be used."""
        written, site, path = provider.written, provider.site, provider.path
        if not written.id:
            return None, ()
        config, env = self._settings(provider, prompt)
        # Python gets the content of any file that its settings name.
        is_python = uses.split_name(written.id)[0].endswith(".py")
        for name in config:
            if is_python or name in ("tools", "functions", "response_format", "body"):
                config[name] = self._with_files(config[name], site, (*path, "config", name))
        maker = Maker("echo" if written.id == OWN_OUTPUT else with_env(written.id, env), config, env, path)
        made, found = maker.make(), maker.found
        fields: dict[str, Any] = {"name": written.label, "id": written.id, "env": env, "timeout": self._timeout}
        if prompt and prompt.code:
            fields |= {"prompt_code": prompt.code, "protocol": "json"}
        if written.transform:
            fields |= {"transform": uses.transform_code(written.transform), "protocol": "json"}
            found += uses.check_code(written.transform, fields["transform"], (*path, "transform"))
        for finding in found:
            if isinstance(finding, Finding):
                self._linked.report(site, finding)
        named = [one for one in found if isinstance(one, Use)]
        self._linked.require_files(site, named)
        if made is None:
            return None, ()
        kind, own_fields = made
        if prompt is None:
            fields["is_judge"] = True
        elif "config" in own_fields:
            fields["prompt_label"] = prompt.name
        return kind.model_construct(**fields | own_fields), tuple(use for use in named if use.what is not FILE)

    @property
    def _timeout(self) -> float:
        options = self._config.evaluate_options
        return options.timeout_ms / 1000 if options and options.timeout_ms else _TIMEOUT

    def _with_files(self, value: Any, site: Site, path: KeyPath) -> Any:
        if isinstance(value, list):
            items = []
            for index, written in enumerate(value):
                loaded = self._with_files(written, site, (*path, index))
                # The items of a file that holds a list take its place.
                items += loaded if isinstance(loaded, list) and isinstance(written, str) else [loaded]
            return items
        if isinstance(value, dict):
            return {name: self._with_files(one, site, (*path, name)) for name, one in value.items()}
        if (name := uses.file_named(value)) is None:
            return value
        if uses.code_in_file(name, ""):
            self._linked.report(site, unsupported("evalens does not support a setting that code works out.", path))
            return None
        with self._linked.reading(site, path):
            return self._linked.value_of(name)

    def _embeddings(self, provider: Provider) -> Any:
        from evalens.formats.promptfoo import vendors

        spec = vendors.embeddings(provider.written.id, *self._settings(provider, None))
        if spec is None and provider.written.id:
            message = "evalens gets embeddings only from `openai:embedding:MODEL` and `ollama:embeddings:MODEL`."
            self._linked.report(provider.site, unsupported(message, (*provider.path, "id")))
        return spec
