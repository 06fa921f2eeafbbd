#!/usr/bin/env bash
# Installs what ./dev e2e takes from Debian.
set -euo pipefail

cache=${TRIMTAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/trimtab}
missing=()
for need in busybox:busybox-static conntrack:conntrack ip:iproute2 nft:nftables runc:runc \
  /usr/lib/cni/ptp:containernetworking-plugins; do
  PATH=$PATH:/usr/sbin command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
[[ ${#missing[@]} != 0 || ! -x $cache/debian/usr/bin/promtool || ! -x $cache/debian/usr/bin/ctr ]] || exit 0

export DEBIAN_FRONTEND=noninteractive
apt-get --quiet=2 update
apt-get --quiet=2 install --no-install-recommends "${missing[@]}" >/dev/null
# Only unpacked: installed, each would start a daemon on this machine.
mkdir -p "$cache/debian"
cd "$cache/debian"
apt-get --quiet=2 -o APT::Sandbox::User=root download containerd prometheus
for package in ./*.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
