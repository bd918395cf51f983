#!/usr/bin/env bash
# Checks that the base install gives the same results on an emulated Cortex-A72, the core of a
# Raspberry Pi 4, as on this machine. Needs Debian, uv and qemu-user-static. It says nothing of speed.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset VIRTUAL_ENV OPENBLAS_CORETYPE

# Debian's arm64 Python, unpacked and not installed.
mkdir -p lists/partial debs/partial sysroot/proc
touch status
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
  -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$scratch/lists"
  -o Dir::State::Status="$scratch/status" -o Dir::Cache="$scratch" -o Dir::Cache::Archives=debs)
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
for package in debs/*.deb; do dpkg -x "$package" sysroot; done
[ -e sysroot/lib ] || ln -s usr/lib sysroot/lib
python=$(readlink sysroot/usr/bin/python3)

# ONNX Runtime reads the core's description, and would be shown this machine's.
for core in $(seq 0 $(($(nproc --all) - 1))); do
  printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
  printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
done >sysroot/proc/cpuinfo

uv build -q --wheel "$checkout" --out-dir dist
uv pip install -q --target arm --only-binary :all: --python-version "${python#python}" \
  --python-platform aarch64-manylinux_2_36 dist/*.whl
uv venv -q native
uv pip install -q --python native dist/*.whl

PYTHONPATH=arm qemu-aarch64-static -cpu cortex-a72 -L sysroot "sysroot/usr/bin/$python" \
  "$checkout/benchmarks/fingerprint.py" >arm.json
native/bin/python "$checkout/benchmarks/fingerprint.py" arm.json
echo "The same on aarch64."
