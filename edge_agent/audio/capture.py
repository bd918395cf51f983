"""The process that holds the microphone. PortAudio can hang, so this can be killed at any time.

Run as `capture.py record|probe [NAME]`. It prints one JSON line, with the device's `name`, `rate`
and `channels` or with an `error`, and when recording goes on with packets: `PACKET`, then float32
frames. It does not import NumPy, so that it is small and starts at once.
"""

import contextlib
import ctypes
import json
import os
import queue
import struct
import sys
from typing import Any

from edge_agent.private_memory import keep_audio_off_the_disk

PACKET = struct.Struct("<?I")
"""Whether audio was lost before this packet, and its length in bytes."""

_BLOCK_S = 0.03
_QUEUED_BLOCKS = 200
_GIVE_UP_S = 10
_MOST_REAL_CHANNELS = 8  # a sound server offers 32 or more, all made from the same one or two


def _find_device(sounddevice: Any, wanted: str | None) -> dict[str, Any]:
    inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    if not inputs:
        raise LookupError("no microphone is connected")
    if wanted is None:
        default = sounddevice.default.device[0]
        return next((device for device in inputs if device["index"] == default), inputs[0])
    matches = [device for device in inputs if wanted.lower() in device["name"].lower()]
    if not matches:
        names = ", ".join(repr(device["name"]) for device in inputs)
        raise LookupError(f"no microphone has {wanted!r} in its name; there are {names}")
    return min(matches, key=lambda device: len(device["name"]))


def _unload_unused_plugins() -> None:
    """PortAudio's scan loads every ALSA plug-in, even FFmpeg: 13 MB that the stream never uses."""
    with contextlib.suppress(OSError):  # no ALSA, as on macOS
        ctypes.CDLL("libasound.so.2").snd_config_update_free_global()


def _say(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def _capture(record: bool, wanted: str | None) -> None:
    import sounddevice

    device = _find_device(sounddevice, wanted)
    rate, channels = device["default_samplerate"], device["max_input_channels"]
    channels = channels if channels <= _MOST_REAL_CHANNELS else 2
    stream = {"device": device["index"], "samplerate": rate, "channels": channels}
    if not record:
        sounddevice.check_input_settings(**stream, dtype="float32")
        _say(name=device["name"], rate=rate, channels=channels)
        return

    keep_audio_off_the_disk()
    blocks: queue.Queue[tuple[bool, bytes]] = queue.Queue(_QUEUED_BLOCKS)
    lost = False

    def on_block(view: Any, _frames: int, _time: Any, status: Any) -> None:
        nonlocal lost
        try:
            blocks.put_nowait((lost or status.input_overflow, bytes(view)))
            lost = False
        except queue.Full:
            lost = True

    microphone = sounddevice.RawInputStream(
        **stream,
        dtype="float32",
        blocksize=int(rate * _BLOCK_S),
        latency=0.15,
        callback=on_block,
        finished_callback=lambda: os._exit(1),  # the only sign that the device has gone
    )
    microphone.start()
    _unload_unused_plugins()
    _say(name=device["name"], rate=rate, channels=channels)
    while True:
        after_gap, data = blocks.get(timeout=_GIVE_UP_S)
        sys.stdout.buffer.write(PACKET.pack(after_gap, len(data)) + data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        _capture(sys.argv[1] == "record", sys.argv[2] if len(sys.argv) > 2 else None)
    except (BrokenPipeError, queue.Empty):
        pass
    except OSError as error:
        _say(error=f"{error}; on Debian, install libportaudio2")
    except Exception as error:
        _say(error=str(error))
    finally:
        os._exit(0)  # closing the stream may hang, and the kernel closes it anyway
