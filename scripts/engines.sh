#!/bin/sh
# Downloads engines for Linux from their official releases, and checks each against
# the checksums published there. The image is built with it.
# Usage: scripts/engines.sh FOLDER NAME=VERSION...    An empty VERSION leaves that engine out.
set -eu

fail() {
	echo "$0: $1" >&2
	exit 1
}

# Downloads a file and verifies it. Arguments: the release's URL, the file, and the checksum file.
fetch() {
	for file in "$2" "$3"; do
		wget -q -O "$file" "$1/$file" || fail "$1/$file could not be downloaded: check the version and the network"
	done
	grep " $2\$" "$3" >checksum && sha256sum -c checksum >/dev/null 2>&1 || fail "$2 does not match its checksum"
}

case $(uname -m) in
x86_64) platform=linux_amd64 ;;
aarch64) platform=linux_arm64 ;;
*) fail "only amd64 and arm64 are supported" ;;
esac

mkdir -p "$1"
folder=$(CDPATH= cd "$1" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for engine; do
	name=${engine%%=*} version=${engine#*=}
	case $engine in
	*=) continue ;;
	tofu=*)
		fetch "https://github.com/opentofu/opentofu/releases/download/v$version" "tofu_${version}_$platform.tar.gz" "tofu_${version}_SHA256SUMS"
		tar -xzf "tofu_${version}_$platform.tar.gz" tofu
		;;
	terraform=*)
		fetch "https://releases.hashicorp.com/terraform/$version" "terraform_${version}_$platform.zip" "terraform_${version}_SHA256SUMS"
		unzip -q "terraform_${version}_$platform.zip" terraform
		;;
	terragrunt=*)
		fetch "https://github.com/gruntwork-io/terragrunt/releases/download/v$version" "terragrunt_$platform" SHA256SUMS
		mv "terragrunt_$platform" terragrunt
		;;
	*) fail "$engine is not tofu=VERSION, terraform=VERSION or terragrunt=VERSION" ;;
	esac
	install -m 0755 "$name" "$folder/$name"
done
