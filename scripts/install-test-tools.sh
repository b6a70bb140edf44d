#!/usr/bin/env bash
# Installs the real programs that the tests talk to, where they are missing.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
for program in chromium darknet ffmpeg mosquitto openssl strace; do
    PATH=$PATH:/usr/sbin command -v "$program" >/dev/null || missing+=("$program")
done
if ((${#missing[@]})); then
    if ((EUID == 0)) && command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
    else
        echo "The tests need these programs: sudo apt-get install ${missing[*]}" >&2
        exit 1
    fi
fi

if ! PATH=$PATH:.tools/bin command -v mediamtx >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "The tests need MediaMTX. Put mediamtx on PATH, or install micromamba to fetch it." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/.tools" --channel conda-forge mediamtx
fi
