"""Works out a config's providers and graders, and the targets that they make with its prompts."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

from evalens.formats.facts import FILE, Site, Use
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.promptfoo import uses, vendors
from evalens.formats.promptfoo.files import ConfigFile, ProviderSpec
from evalens.formats.promptfoo.prompts import Prompt, read_prompts
from evalens.formats.promptfoo.providers import Maker, normal_provider, with_env
from evalens.formats.promptfoo.reading import OWN_OUTPUT
from evalens.formats.promptfoo.uses import TOOL
from evalens.model.foreign.prompted import PromptedEcho
from evalens.syntax.spans import Finding, KeyPath

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_PROVIDER = Reader(ProviderSpec, "A provider", TOOL, ("transform",))
_TIMEOUT = 300.0
_DATA_FILES = (".json", ".yaml", ".yml")


class Provider(NamedTuple):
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


class Column(NamedTuple):
    """One provider with one prompt, or a grader with none."""

    name: str
    provider: Provider
    prompt: Prompt | None
    # None if it cannot be used.
    spec: Any
    needs: tuple[Use, ...] = ()


class Graders(NamedTuple):
    text: Column | None = None
    embedding: Column | None = None


def is_named(names: tuple[str, ...], wanted: tuple[str, ...] | list[str] | None) -> bool:
    """A name can be given by its start, followed by `*` or up to a colon."""
    starts = tuple(one[:-1] if one.endswith("*") else f"{one}:" for one in wanted or ())
    return wanted is None or any(name in wanted or name.startswith(starts) for name in names)


class Lineup:
    def __init__(self, linked: PromptfooLinked, config: ConfigFile, more_settings: dict[str, Any]) -> None:
        """`more_settings` come from `defaultTest`, and are laid over each provider's."""
        self.linked = linked
        self.config = config
        self._more_settings = more_settings
        self._taken: Counter[str] = Counter()
        self.prompts = read_prompts(config.prompts, linked)
        key = "targets" if config.providers is None else "providers"
        written = next((one for one in (config.providers, config.targets) if one is not None), [])
        items = (
            [((key, index), one) for index, one in enumerate(written)]
            if isinstance(written, list)
            else [((key,), written)]
        )
        providers = [provider for path, one in items for provider in self._providers(one, linked.head, path)]
        # By the JSON of a test's own provider, and None for the config's.
        self.columns: dict[str | None, list[Column]] = {
            None: [one for provider in providers for one in self._columns(provider)]
        }
        self.graders: dict[str, Graders] = {}

    def add_provider(self, site: Site, use: Use) -> None:
        providers = self._providers(json.loads(use.value), site, use.path)
        if use.value not in self.columns:
            self.columns[use.value] = [column for provider in providers for column in self._columns(provider)]
        else:
            # This reports what is wrong with it at this place too.
            for provider in providers:
                self._spec(provider, None)

    def add_grader(self, site: Site, use: Use) -> Graders:
        written = json.loads(use.value)
        roles = (
            {name: written[name] for name in Graders._fields if name in written} if isinstance(written, dict) else {}
        )
        found = {}
        for role, one in roles.items() or [("", written)]:
            for provider in self._providers(one, site, (*use.path, role) if role else use.path)[:1]:
                is_embedding = role == "embedding" or vendors.is_embeddings(provider.written.id)
                spec = self._embeddings(provider) if is_embedding else self._spec(provider, None)[0]
                found["embedding" if is_embedding else "text"] = Column(provider.name, provider, None, spec)
        return self.graders.setdefault(use.value, Graders(**found))

    def _providers(self, written: Any, site: Site, path: KeyPath, is_nested: bool = False) -> list[Provider]:
        """One that cannot be read is there too, so that its results are errors."""
        spec = written
        if not isinstance(spec, ProviderSpec):
            spec, findings = _PROVIDER.read({"id": written} if isinstance(written, str) else normal_provider(written))
            for finding in findings:
                self.linked.report(site, finding._replace(path=(*path, *finding.path)))
        if (
            spec is not None
            and not is_nested
            and (name := uses.file_named(spec.id))
            and name.lower().endswith(_DATA_FILES)
        ):
            spec = None
            with self.linked.reading(site, path):
                value = self.linked.value_of(name)
                listed = value if isinstance(value, list) and value else [value]
                return [provider for one in listed for provider in self._providers(one, site, path, is_nested=True)]
        return [Provider(spec or ProviderSpec.model_construct(id=""), site, path)]

    def _columns(self, provider: Provider) -> list[Column]:
        prompts = [prompt for prompt in self.prompts if is_named(prompt.names, provider.written.prompts)]
        if not prompts:
            message = "No prompt has any of these labels or ids, so this provider would get none."
            self.linked.report(provider.site, Finding("unknown-label", message, (*provider.path, "prompts")))
        columns = []
        for prompt in prompts or self.prompts[:1]:
            name = provider.name + f"/{prompt.name}" * (len(self.prompts) > 1)
            self._taken[name] += 1
            name += f" #{self._taken[name]}" * (self._taken[name] > 1)
            spec, needs = self._spec(provider, prompt)
            columns.append(Column(name, provider, prompt, spec, needs))
        return columns

    def _settings(self, provider: Provider, prompt: Prompt | None) -> tuple[dict[str, Any], dict[str, str]]:
        env = with_env((self.config.env or {}) | (provider.written.env or {}), {})
        config = provider.written.config or {}
        return with_env(config | (prompt.config or {}) | self._more_settings if prompt else config, env), env

    def _spec(self, provider: Provider, prompt: Prompt | None) -> tuple[Any, tuple[Use, ...]]:
        written, site, path = provider
        if not written.id:
            return None, ()
        config, env = self._settings(provider, prompt)
        # Python gets the content of any file that its settings name.
        is_python = uses.split_name(written.id)[0].endswith(".py")
        for name in config if is_python else ("tools", "functions", "response_format", "body"):
            if name in config:
                config = config | {name: self._with_files(config[name], site, (*path, "config", name))}
        maker = Maker(with_env(written.id, env), config, env, path)
        made = (PromptedEcho, {"type": "echo"}) if written.id == OWN_OUTPUT else maker.make()
        transform = uses.transform_code(written.transform) if written.transform else None
        if written.transform:
            maker.found += uses.check_code(written.transform, transform, (*path, "transform"))
        for one in maker.found:
            if isinstance(one, Finding):
                self.linked.report(site, one)
            elif one.what == FILE:
                with self.linked.reading(site, one.path):
                    self.linked.files.require(self.linked.locate(site.source, one))
        if made is None:
            return None, ()
        options = self.config.evaluate_options
        fields: dict[str, Any] = {
            "id": written.id,
            "env": env,
            "timeout": ((options and options.timeout_ms) or 0) / 1000 or _TIMEOUT,
        }
        fields |= {"prompt_code": prompt.code} if prompt and prompt.code else {}
        fields |= {"transform": transform} if transform else {}
        fields |= {"protocol": "json"} if transform or (prompt and prompt.code) else {}
        fields |= {"is_judge": True} if prompt is None else {"prompt_label": prompt.name} if "config" in made[1] else {}
        needs = tuple(one for one in maker.found if isinstance(one, Use) and one.what != FILE)
        return made[0].model_construct(name=written.label, **fields | made[1]), needs

    def _with_files(self, value: Any, site: Site, path: KeyPath) -> Any:
        if isinstance(value, list):
            loaded = ((one, self._with_files(one, site, (*path, index))) for index, one in enumerate(value))
            return [item for was, one in loaded for item in (one if isinstance(one, list) and one != was else [one])]
        if isinstance(value, dict):
            return {name: self._with_files(one, site, (*path, name)) for name, one in value.items()}
        if (name := uses.file_named(value)) is None:
            return value
        if uses.code_in_file(name, ""):
            self.linked.report(site, unsupported("evalens does not support a setting that code works out.", path))
            return None
        with self.linked.reading(site, path):
            return self.linked.value_of(name)

    def _embeddings(self, provider: Provider) -> Any:
        spec = vendors.embeddings(provider.written.id, *self._settings(provider, None))
        if spec is None and provider.written.id:
            message = "evalens gets embeddings only from `openai:embedding:MODEL` and `ollama:embeddings:MODEL`."
            self.linked.report(provider.site, unsupported(message, (*provider.path, "id")))
        return spec
