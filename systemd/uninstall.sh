#!/bin/sh
# Removes speechscreen. Results and settings stay, unless --purge is given.
set -eu

fail() { echo "uninstall.sh: $1" >&2; exit 2; }

purge='' root=''
while [ $# -gt 0 ]; do
    case $1 in
        --purge) purge=yes ;;
        --root) root=$(realpath -m "${2:?needs a folder}"); shift ;;
        -h | --help) echo "usage: sudo systemd/uninstall.sh [--purge] [--root DIR]"; exit 0 ;;
        *) fail "unknown option $1; see --help" ;;
    esac
    shift
done
[ "$(id -u)" = 0 ] || fail "run it with sudo"
live=''
[ -n "$root" ] || [ ! -d /run/systemd/system ] || live=yes

services="speechscreen-kiosk speechscreen speechscreen-dashboard"
for service in $services; do
    unit=$root/etc/systemd/system/$service.service
    [ -f "$unit" ] || continue
    systemctl ${root:+"--root=$root"} disable ${live:+--now} --quiet "$service.service"
    rm "$unit"
done
[ -z "$live" ] || systemctl daemon-reload
rm -rf "$root/opt/speechscreen" "$root/usr/local/bin/speechscreen"

if [ -z "$purge" ]; then
    echo "Removed. Results stay in /var/lib/speechscreen*, and settings in /etc/speechscreen."
    exit 0
fi
for service in $services; do
    for folder in "$root/var/lib/$service" "$root/etc/$service"; do
        [ -d "$folder" ] || continue
        find "$folder" -type f -exec shred --iterations=0 --zero {} +
        rm -rf "$folder"
    done
    if grep -qs "^$service:" "$root/etc/passwd"; then
        userdel ${root:+"--prefix=$root"} "$service"
    fi
done
echo "Removed, with all results, recordings, settings and keys."
