# shellcheck shell=sh
# keeper.sh PREFIX: runs OpenTofu for the rental in the current folder.
#
# Each line of its input has the options of one `tofu apply`, and it answers with the exit status.
# When that input ends, as it does however teecost ends, it deletes all that was made. It has a
# session of its own, so no Ctrl-C cuts a step short and leaves a machine out of the state.
trap '' PIPE
prefix=$1
tofu() { "$prefix/bin/tofu" "$@" </dev/null 2>>tofu.log; }
change() {
    tofu init -plugin-dir="$prefix/plugins" >>tofu.log &&
        tofu "$@" -auto-approve -lock-timeout=30m >>tofu.log
}

while read -r option; do
    change apply ${option:+"$option"} && tofu output -json addresses >addresses.json
    echo $?
done

rm -f addresses.json
# A cloud may refuse to delete a network for a moment after its machines are gone.
for pause in 0 2 15; do
    sleep $pause
    if change destroy; then
        rm rental.json && rm -rf "$PWD"
        exit
    fi
done
exit 1
