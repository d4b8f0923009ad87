# Terragrunt runs this in place of the engine. It tells the unit's own commands
# from its dependencies', and takes notes. The lines above set its variables.
here=$(pwd -P)

case $1 in
-version | --version | version) exec "$engine" "$@" ;;
esac

# Terragrunt was run only to download a source.
[ -z "$PLANWARDEN_SOURCE" ] || exit 0

case $here in
"$unit" | "$unit"/.terragrunt-cache/*) ;;
*)
	# Dependencies are initialized side by side, which no plugin cache survives.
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
	# Terragrunt asks again whenever it is in doubt.
	[ ! -e "$notes/dir" ] || exit 0
	rm -rf .terraform && mkdir .terraform && printf %s "$workspace" >.terraform/environment || exit
	initialize "$@" || exit
	printf %s "$here" >"$notes/dir"
	;;
plan)
	[ -n "$PLANWARDEN_PLAN" ] || exit 0
	# At most once, whatever Terragrunt would retry: a second write of the plan counts as tampering.
	[ ! -e "$notes/planned" ] || exit 1
	added_variables >"$variables" && printf '%s\0' "$@" >"$notes/arguments" || exit
	"$engine" "$@"
	code=$?
	printf %s $code >"$notes/planned"
	exit $code
	;;
apply)
	# At most once, whatever Terragrunt would retry, and to a file in place of its pipe.
	[ -n "$apply_exit" ] && [ -z "$(tr -d ' ' <"$apply_exit")" ] && printf %s -1 1<>"$apply_exit" || exit 1
	trap : INT TERM HUP
	with_lock "$engine" "$@" >>"$apply_log" 2>&1
	code=$?
	printf %-4s $code 1<>"$apply_exit"
	[ $code = 0 ] || [ ! -e errored.tfstate ] || decrypt_errored_state >/dev/null 2>&1
	exit $code
	;;
*) exec "$engine" "$@" ;;
esac
