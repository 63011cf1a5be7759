# shellcheck shell=sh
# Calls nitro-cli, and adds likely causes and fixes to its errors.

explain() {
    case $1 in
        0[123]) echo "it rejects an argument. teecost is written for version 1.5" ;;
        18|40|56) echo "it may not use its files. Run: sudo usermod -aG ne \$USER, then log in again" ;;
        19) echo "a file is missing or closed to you. Install aws-nitro-enclaves-cli-devel or correct the enclave's blobs, and join the group ne" ;;
        2[0134]) echo "these CPUs are no whole cores of the pool. Make the enclave's vcpus a multiple of a core's threads" ;;
        22) echo "the pool has too few free CPUs. End other enclaves, or run teecost provision" ;;
        26) echo "the enclave needs four times its image's size. Raise the enclave's memory" ;;
        25|27|34) echo "the pool has too little free memory. End other enclaves, or run teecost provision" ;;
        31) echo "the enclave's memory is in too many pieces. Restart the instance, so that the allocator finds pages of 1 GiB" ;;
        2[89]|3[023]) echo "the driver refused. A parent has at most four enclaves, each with its own CID: see nitro-cli describe-enclaves" ;;
        35) echo "the image is damaged. Delete the folders eif-* in the host's workdir" ;;
        36) echo "the enclave did not boot. Raise its memory, or check its blobs" ;;
        48|49|50) echo "Docker may be stopped or closed to you, or the disk full. Run: sudo systemctl enable --now docker; sudo usermod -aG docker \$USER, then log in again" ;;
        51) echo "it has no folder for its artifacts. Set HOME or NITRO_CLI_ARTIFACTS" ;;
    esac
}

# cli FILE PATTERN ARGUMENT...: the reply goes into FILE. It has to match PATTERN, since E00 exits
# with 0. The status names only the last of several errors, and the first is usually the cause.
cli() (
    reply=$1 pattern=$2 status=0; shift 2
    # Only its backtrace has the error of the call that failed.
    BACKTRACE=1 nitro-cli "$@" </dev/null >"$reply" 2>"$reply.log" || status=$?
    [ $status = 0 ] && grep -q "$pattern" "$reply" && exit 0
    codes=$(grep -o '\[ E[0-9]* \]' "$reply.log" | tr -dc 'E0-9\n' | tr '\n' ' ')
    causes=$(for code in $codes; do explain "${code#E}"; done | uniq | sed 's/$/. /' | tr -d '\n')
    said=$(grep -Ev '^(For more details|If you open a support|Backtrace:| *(Subactions:|Root error|Version:|Action:)|$)' "$reply.log" |
        tail -n 4 | cut -c 1-150 | tr -s '\n ' ' ')
    cat "$reply.log" >&2
    echo "nitro-cli $1 failed (${codes}status $status): ${causes}It said: ${said}See /var/log/nitro_enclaves." >&2
    exit 125
)

# field NAME FILE: a text from a reply.
field() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p" "$2"; }
