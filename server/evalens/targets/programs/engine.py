"""The connection to Docker. Everything here blocks, so callers use a thread."""

from __future__ import annotations

import posixpath
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from evalens.targets.errors import CallError
from evalens.targets.programs.owners import is_abandoned, owner

OWNER_LABEL = "evalens.owner"
_PATIENCE = 60
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Engine:
    def __init__(self, patience: int = _PATIENCE) -> None:
        """Raises CallError."""
        import docker

        advice = "Start Docker, or run the program unprotected on this machine with `--backend local --trust-local`."
        with reporting(f"Docker cannot be reached. {advice}"):
            self.api: Any = docker.from_env(timeout=patience).api
        # The engine is no web site: looking for proxies and `.netrc` would double the cost of each request.
        self.api.trust_env = False

    def image_id(self, name: str) -> str:
        from docker.errors import NotFound

        with reporting(f"The image `{name}` cannot be inspected."):
            try:
                return str(self.api.inspect_image(name)["Id"])
            except NotFound:
                advice = f"Get it with `docker pull {name}`, or name another."
                raise CallError(f"Docker has no image `{name}`, and evalens pulls none. {advice}") from None

    def info(self) -> dict[str, Any]:
        with reporting("Docker does not answer. Restart it."):
            return dict(self.api.info())

    def has_program(self, image: str, program: str) -> bool:
        """Looks into a container that is never started."""
        from docker.errors import NotFound

        with reporting(f"The image `{image}` cannot be inspected."):
            variables = (self.api.inspect_image(image).get("Config") or {}).get("Env") or ()
            folders = next((one[5:] for one in variables if one.startswith("PATH=")), _USUAL_PATH).split(":")
            container = self.api.create_container(image, entrypoint=[program], labels={OWNER_LABEL: owner()})["Id"]
            try:
                for folder in folders:
                    with suppress(NotFound):
                        # The engine holds the container until all of the file has been read.
                        deque(self.api.get_archive(container, posixpath.join(folder, program))[0], maxlen=0)
                        return True
                return False
            finally:
                self.remove(container)

    def abandoned(self) -> list[str]:
        """The containers of runners that were killed together with their janitors."""
        with reporting("Docker cannot list its containers."):
            found = self.api.containers(all=True, filters={"label": OWNER_LABEL})
        return [one["Id"] for one in found if is_abandoned(one["Labels"][OWNER_LABEL])]

    def remove_owned(self, label: str) -> None:
        for container in self.api.containers(all=True, filters={"label": f"{OWNER_LABEL}={label}"}):
            self.remove(container["Id"])

    def remove(self, container: str) -> None:
        """It may be gone already, or on its way."""
        with suppress(OSError):
            self.api.remove_container(container, force=True, v=True)

    def was_signalled(self, container: str) -> bool:
        """Through the engine, and not by the kernel or by itself."""
        return any(
            self.api.events(since=1, until=f"{time.time():.9f}", filters={"container": container, "event": "kill"})
        )

    def await_removal(self, container: str) -> None:
        with suppress(OSError):
            self.api.wait(container, timeout=_PATIENCE, condition="removed")

    def watch_exit(self, container: str) -> Any:
        """Returns once the engine is watching, with a response whose body comes at the exit.

        The SDK's own `wait` cannot be placed before the start, and a container that removes itself may be gone after.
        """
        url = f"{self.api.base_url}/v{self.api.api_version}/containers/{container}/wait"
        response = self.api.post(url, params={"condition": "next-exit"}, stream=True, timeout=(_PATIENCE, None))
        response.raise_for_status()
        return response


def image_id_if_known(name: str) -> str | None:
    """Where Docker cannot say, the image is not known to have changed."""
    try:
        engine = Engine(patience=5)
        with engine.api:
            return engine.image_id(name)
    except CallError:
        return None


@contextmanager
def reporting(message: str) -> Iterator[None]:
    from docker.errors import DockerException

    try:
        yield
    except (DockerException, OSError, ValueError) as error:
        raise CallError(message, str(getattr(error, "explanation", None) or error)) from None
