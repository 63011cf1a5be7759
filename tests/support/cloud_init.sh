# shellcheck shell=dash
# A stand-in for cloud-init's NoCloud source, in the init script of the tests' guest. It reads JSON
# as json.dumps(indent=1) writes it, and stops the boot at a key that it does not know.
refuse() {
    echo "cloud-init stand-in: $*"
    exit 1
}

seed=$(findfs LABEL=CIDATA 2>/dev/null || findfs LABEL=cidata) || refuse "no disk is labelled CIDATA"
mkdir /run/seed
mount -t vfat -o ro "$seed" /run/seed
grep -q '"instance-id": "' /run/seed/meta-data || refuse "meta-data has no instance-id"
hostname "$(sed -n 's/.*"local-hostname": "\([^"]*\)".*/\1/p' /run/seed/meta-data)"

umask 077
mkdir -p /root/.ssh /etc/ssh /var/lib/cloud/scripts/per-boot
awk '
function refuse(why) { print "cloud-init stand-in: user-data " why; refused = 1; exit 1 }
function unescaped(text,    out, at, letter) {
    while (at = index(text, "\\")) {
        letter = substr(text, at + 1, 1)
        if (!index("n\"\\", letter)) refuse("has the escape \\" letter)
        out = out substr(text, 1, at - 1) (letter == "n" ? "\n" : letter)
        text = substr(text, at + 2)
    }
    return out text
}
function save(file, text) { printf "%s", text >>file; close(file) }
NR == 1 { if ($0 != "#cloud-config") refuse("does not begin with #cloud-config"); next }
{
    value = $0; key = ""
    sub(/^ */, "", value); sub(/,$/, "", value)
    if (match(value, /^"[a-z0-9_]*": /)) {
        key = substr(value, 2, RLENGTH - 4); value = substr(value, RLENGTH + 1)
    }
    if (value ~ /^"/) value = unescaped(substr(value, 2, length(value) - 2))
}
/^ "/ {
    section = key
    if (key == "disable_root") root = value == "false"
    else if (key !~ /^(ssh_pwauth|ssh_authorized_keys|ssh_keys|bootcmd|write_files)$/)
        refuse("has the unknown key " key)
    next
}
section == "write_files" && /^  }/ {
    save(file["path"], file["content"])
    system("chmod " ("permissions" in file ? file["permissions"] : "0644") " " file["path"])
    delete file
}
# The commands are for systemd, which this guest lacks.
/^ *[][{}],?$/ || section == "bootcmd" { next }
section == "ssh_authorized_keys" { keys = keys value "\n"; next }
section == "ssh_keys" && key == "ed25519_private" { save("/etc/ssh/host_key", value); next }
section == "ssh_keys" && key == "ed25519_public" { save("/etc/ssh/host_key.pub", value); next }
section == "write_files" && key ~ /^(path|permissions|content)$/ { file[key] = value; next }
{ refuse("has the unknown line " $0) }
# cloud-init bars root unless it is told otherwise.
END { if (refused) exit 1; if (root) save("/root/.ssh/authorized_keys", keys) }
' /run/seed/user-data
umask 022
