#!/bin/sh
# Installs or upgrades speechscreen from this checkout, on 64-bit Raspberry Pi OS or Debian 12+.
# It is safe to run again: settings, credentials and results stay.
set -eu
umask 022

usage="usage: sudo systemd/install.sh [--kiosk] [--dashboard] [--credentials FOLDER] [--root DIR]
  (nothing)      the agent, with no screen
  --kiosk        the agent, and its page full screen at boot
  --dashboard    the dashboard; alone, it installs no agent
  --credentials  take the folder that 'speechscreen enrol' wrote
  --root         only stage users, settings and units under DIR, as for an image"

fail() { echo "install.sh: $1" >&2; exit 2; }

here=$(cd "$(dirname "$0")" && pwd)
kiosk='' dashboard='' credentials='' root=''
while [ $# -gt 0 ]; do
    case $1 in
        --kiosk) kiosk=yes ;;
        --dashboard) dashboard=yes ;;
        --credentials) credentials=${2:?needs a folder}; shift ;;
        --root) root=$(realpath -m "${2:?needs a folder}"); shift ;;
        -h | --help) echo "$usage"; exit 0 ;;
        *) fail "unknown option $1; see --help" ;;
    esac
    shift
done

etc=$root/etc/speechscreen units=$root/etc/systemd/system
[ "$(id -u)" = 0 ] || fail "run it with sudo"
[ "$(getconf LONG_BIT)" = 64 ] || fail "this system is 32-bit; ONNX Runtime needs a 64-bit one"
secrets="username password ca.pem cert.pem key.pem"
if [ -n "$credentials" ]; then
    for file in $secrets config.toml; do
        [ -f "$credentials/$file" ] || fail "$credentials has no $file; give the folder from enrol"
    done
    grep -q '^device = ' "$credentials/config.toml" || fail "$credentials is not a kiosk's"
fi

# What was installed before is upgraded too.
services=''
[ ! -f "$units/speechscreen-kiosk.service" ] || kiosk=yes
[ ! -f "$units/speechscreen-dashboard.service" ] || dashboard=yes
if [ -z "$dashboard" ] || [ -n "$kiosk$credentials" ] || [ -f "$units/speechscreen.service" ]; then
    services=speechscreen
fi
services="$services ${kiosk:+speechscreen-kiosk} ${dashboard:+speechscreen-dashboard}"

if [ -z "$root" ]; then
    python3 -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' ||
        fail "python3 must be 3.11 to 3.13, as in Debian 12 and 13"
    apt-get update -q
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qy python3-venv libportaudio2 \
        ${kiosk:+cage chromium curl}
    # The system's Python: one in a home directory would be hidden from the service.
    /usr/bin/python3 -m venv /opt/speechscreen/venv
    extras=${kiosk:+kiosk}${kiosk:+${dashboard:+,}}${dashboard:+dashboard}
    /opt/speechscreen/venv/bin/pip install -q --no-cache-dir "$here/..${extras:+[$extras]}"
fi

install -d "$etc" "$units" "$root/usr/local/bin"
install -d -m 700 "$etc/credentials"
install "$here/speechscreen" "$root/usr/local/bin/"
[ -f "$etc/config.toml" ] || install -m 644 "$here/config.toml" "$etc/"
if [ -n "$dashboard" ] && [ ! -f "$etc/dashboard.toml" ]; then
    install -m 644 "$here/dashboard.toml" "$etc/"
fi

# Replaces a line of the settings, or else adds it.
set_line() {
    install -m 600 /dev/null "$etc/config.new"
    { grep -v "^ *${1%% *} *=" "$etc/config.toml" || true; printf '%s\n' "$1"; } >"$etc/config.new"
    chmod --reference="$etc/config.toml" "$etc/config.new"
    chown --reference="$etc/config.toml" "$etc/config.new"
    mv "$etc/config.new" "$etc/config.toml"
}
if [ -n "$kiosk" ] && ! grep -q '^ *kiosk *=' "$etc/config.toml"; then
    set_line "kiosk = true"
fi
if [ -n "$credentials" ]; then
    for file in $secrets; do install -m 600 "$credentials/$file" "$etc/credentials/"; done
    for key in site device broker; do set_line "$(grep "^$key = " "$credentials/config.toml")"; done
fi

# A settings file can hold the kiosk's PIN or a database's password.
protect() {
    chown "0:$(awk -F: -v name="$1" '$1 == name { print $3 }' "$root/etc/group")" "$etc/$2"
    chmod 640 "$etc/$2"
}
for service in $services; do
    echo "u $service - -" | systemd-sysusers ${root:+"--root=$root"} -
    install -m 644 "$here/$service.service" "$units/"
    systemctl ${root:+"--root=$root"} enable --quiet "$service.service"
    case $service in
        speechscreen) protect "$service" config.toml ;;
        speechscreen-dashboard) protect "$service" dashboard.toml ;;
    esac
done

if [ -z "$root" ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    # shellcheck disable=SC2086
    systemctl restart $services
fi
# shellcheck disable=SC2086
echo Installed: $services
case " $services " in *" speechscreen "*) echo "Check it with: sudo speechscreen doctor" ;; esac
[ -z "$dashboard" ] || echo "The first account's link is in: journalctl -u speechscreen-dashboard"
[ -z "$credentials" ] || echo "Now delete $credentials, which holds this kiosk's key."
