"""Files from the Hugging Face hub."""

from pathlib import Path

from edge_agent.errors import InputError


def download(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # The hub's errors share no narrower base class.
        raise InputError(f"cannot fetch {name} of {repository} from the hub: {error}") from error
