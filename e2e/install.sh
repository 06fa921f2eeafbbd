#!/usr/bin/env bash
# Installs what ./dev e2e takes from Debian.
set -euo pipefail

cache=${TRIMTAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/trimtab}
missing=()
for need in busybox:busybox-static conntrack:conntrack ip:iproute2 nft:nftables runc:runc \
  /usr/lib/cni/ptp:containernetworking-plugins; do
  PATH=$PATH:/usr/sbin command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
unpacked=(containerd docker-registry netavark prometheus rabbitmq-server
  erlang-{asn1,base,crypto,eldap,inets,mnesia,os-mon,parsetools,public-key,runtime-tools,ssl,syntax-tools,tools,xmerl})
[[ ${#missing[@]} != 0 || $(cat "$cache/debian/.complete" 2>/dev/null) != "${unpacked[*]}" ]] || exit 0

export DEBIAN_FRONTEND=noninteractive
apt-get --quiet=2 update
apt-get --quiet=2 install --no-install-recommends "${missing[@]}" >/dev/null
# Only unpacked: installed, each would start a daemon on this machine.
mkdir -p "$cache/debian"
cd "$cache/debian"
apt-get --quiet=2 -o APT::Sandbox::User=root download "${unpacked[@]}"
for package in ./*.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
# Debian's copy ignores this variable.
sed -i "s|ROOTDIR=/usr/lib/erlang|ROOTDIR=\$ERL_ROOTDIR|" usr/lib/erlang/bin/erl
echo "${unpacked[*]}" >.complete
