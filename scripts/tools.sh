#!/bin/sh
# Installs pinned programs from conda-forge into .tools, which git ignores.
# Usage: scripts/tools.sh PROGRAM...
set -eu

micromamba_release=2.9.0-0
tools=$(CDPATH= cd "$(dirname "$0")/.." && pwd)/.tools

package() {
	case $1 in
	tofu) echo opentofu=1.11.5 ;;
	terraform) echo terraform=1.15.5 ;;
	terragrunt) echo terragrunt=1.0.6 ;;
	terragrunt0) echo terragrunt=0.85.1 ;;
	terraform-provider-local) echo terraform-provider-local=2.9.0 ;;
	ansible-playbook) echo ansible-core=2.20.3 ;;
	redis-server) echo redis-server=8.8.0 ;;
	gitea) echo gitea=1.25.5 ;;
	ntfy) echo ntfy=2.21.0 ;;
	git-lfs) echo git-lfs=3.7.1 ;;
	conftest) echo conftest=0.68.0 ;;
	golangci-lint) echo golangci-lint=2.12.2 ;;
	actionlint) echo actionlint=1.7.12 ;;
	docker-compose) echo docker-compose=5.5.1 ;;
	helm) echo kubernetes-helm=4.2.0 ;;
	goreleaser) echo goreleaser=2.11.2 ;;
	*) echo "$0: no pinned package provides $1" >&2 && exit 1 ;;
	esac
}

# Prints why micromamba could not be fetched and how to install it, then exits.
no_micromamba() {
	rm -f "$tools/download" "$tools/download.sha256"
	echo "micromamba is missing, and $1: install it as https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html says, and run make again" >&2
	exit 1
}

download() {
	if command -v curl >/dev/null; then
		curl --fail --silent --location --connect-timeout 20 --speed-limit 1 --speed-time 30 --output "$2" "$1"
	elif command -v wget >/dev/null; then
		wget --quiet --timeout 20 --tries 1 --output-document "$2" "$1" 2>/dev/null
	else
		no_micromamba "there is neither curl nor wget to download it"
	fi || no_micromamba "$1 could not be downloaded"
}

# Reads standard input, since a file's name may put an escape before the digest.
sha256() {
	{ sha256sum || shasum -a 256; } <"$1" 2>/dev/null | cut -d ' ' -f 1
}

# Fetches micromamba from its official release, and checks it against the checksum beside it.
fetch_micromamba() {
	case $(uname -s)-$(uname -m) in
	Linux-x86_64) platform=linux-64 ;;
	Linux-aarch64) platform=linux-aarch64 ;;
	Darwin-x86_64) platform=osx-64 ;;
	Darwin-arm64) platform=osx-arm64 ;;
	*) no_micromamba "no build is known for $(uname -sm)" ;;
	esac
	url=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}/$micromamba_release/micromamba-$platform
	download "$url" "$tools/download"
	download "$url.sha256" "$tools/download.sha256"
	published=$(tr -d '\r' <"$tools/download.sha256" | cut -d ' ' -f 1)
	actual=$(sha256 "$tools/download")
	[ -n "$actual" ] || no_micromamba "there is neither sha256sum nor shasum to check its download"
	[ "$actual" = "$published" ] || no_micromamba "its download does not match its checksum"
	rm "$tools/download.sha256"
	chmod +x "$tools/download"
	mv "$tools/download" "$tools/micromamba"
}

find_micromamba() {
	micromamba=$(command -v micromamba) && return
	micromamba=$tools/micromamba
	[ -x "$micromamba" ] || fetch_micromamba
}

# conda-forge's Prometheus has no promtool. The distribution's package is only unpacked:
# installing it would start a server.
install_promtool() {
	command -v promtool >/dev/null || [ -x "$tools/bin/promtool" ] && return
	echo "Unpacking the distribution's promtool into .tools"
	rm -rf "$tools/promtool"
	mkdir "$tools/promtool"
	(cd "$tools/promtool" && { apt-get download promtool || apt-get download prometheus; } && dpkg-deb -x ./*.deb .) >/dev/null 2>&1 || {
		echo "promtool could not be downloaded with apt-get: run apt-get update, or put Prometheus's promtool on PATH, and run make again" >&2
		exit 1
	}
	ln -sfn ../promtool/usr/bin/promtool "$tools/bin/promtool"
}

mkdir -p "$tools/bin"
for program; do
	if [ "$program" = promtool ]; then
		install_promtool
		continue
	fi
	spec=$(package "$program")
	# Each package has a folder of its own, named for its version, so a new pin is a new install.
	folder=$(echo "$spec" | tr = -)
	if [ ! -f "$tools/$folder/.installed" ]; then
		find_micromamba
		echo "Installing $spec into .tools"
		rm -rf "${tools:?}/$folder"
		"$micromamba" create --quiet --yes --root-prefix "$tools/mamba" --prefix "$tools/$folder" \
			--override-channels --channel conda-forge "$spec" >/dev/null || {
			echo "$spec could not be installed from conda-forge: check the network and any proxy, and run make again" >&2
			exit 1
		}
		touch "$tools/$folder/.installed"
	fi
	case $program in
	terragrunt0) path=bin/terragrunt ;;
	terraform-provider-*) path=$(cd "$tools/$folder" && echo plugins/*/*/*/*/*/"$program"_v*) ;;
	*) path=bin/$program ;;
	esac
	ln -sfn "../$folder/$path" "$tools/bin/$program"
done
