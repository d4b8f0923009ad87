# Terragrunt runs this script instead of the engine. The script separates the unit's own commands from
# those of its dependencies, and records what ran in $notes. writeShim adds the variables and functions above.
here=$(pwd -P)

case $1 in
-version | --version | version) exec "$engine" "$@" ;;
esac

# Terragrunt was run only to download a source.
[ -z "$PLANWARDEN_SOURCE" ] || exit 0

case $here in
"$unit" | "$unit"/.terragrunt-cache/*) ;;
*)
	# Dependencies are initialized concurrently, which would corrupt a plugin cache.
	unset TF_PLUGIN_CACHE_DIR $unit_only
	[ "$1" = output ] || exec "$engine" "$@"
	outputs=$("$engine" "$@") || exit
	printf '%s\n%s\n' "$here" "$outputs" >"$notes/outputs/$$" || exit
	printf '%s\n' "$outputs"
	exit
	;;
esac

case $1 in
init)
	# Terragrunt may ask for init several times. Only the first one runs.
	[ ! -e "$notes/dir" ] || exit 0
	rm -rf .terraform && mkdir .terraform && printf %s "$workspace" >.terraform/environment || exit
	initialize "$@" || exit
	printf %s "$here" >"$notes/dir"
	;;
plan)
	[ -n "$PLANWARDEN_PLAN" ] || exit 0
	# Plan at most once, even if Terragrunt retries: a second write of the plan counts as tampering.
	[ ! -e "$notes/planned" ] || exit 1
	added_variables >"$variables" && printf '%s\0' "$@" >"$notes/arguments" || exit
	"$engine" "$@"
	code=$?
	printf %s $code >"$notes/planned"
	exit $code
	;;
apply)
	# Apply at most once, even if Terragrunt retries. The output goes to a file, and not to Terragrunt's pipe.
	[ -n "$apply_exit" ] && [ -z "$(tr -d ' ' <"$apply_exit")" ] && printf %s -1 1<>"$apply_exit" || exit 1
	trap : INT TERM HUP
	shift
	with_lock "$engine" apply -no-color "$@" >>"$apply_log" 2>&1
	code=$?
	printf %-4s $code 1<>"$apply_exit"
	[ $code = 0 ] || [ ! -e errored.tfstate ] || decrypt_errored_state >/dev/null 2>&1
	exit $code
	;;
*) exec "$engine" "$@" ;;
esac
