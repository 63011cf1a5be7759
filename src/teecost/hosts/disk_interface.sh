# shellcheck shell=sh
# The interface of a block device or of the disk under a folder, through any device mapper or RAID.
disk_interface() (
    number=$(stat -L -c %d "$1") || exit
    disk=/sys/dev/block/$((number >> 8 & 0xfff)):$((number & 0xff | number >> 12 & 0xfff00))
    [ ! -b "$1" ] || disk=/sys/dev/block/$((0x$(stat -L -c %t "$1"))):$((0x$(stat -L -c %T "$1")))
    # Btrfs has device numbers of its own.
    [ -e "$disk" ] || disk=/sys/class/block/$(basename "$(readlink -f "$(df -P "$1" | awk 'NR == 2 { print $1 }')")")
    [ -e "$disk/dev" ] || exit
    while set -- "$disk"/slaves/* && [ -e "$1" ]; do disk=$(readlink -f "$1"); done
    case $(readlink -f "$disk") in
        */nvme*) echo nvme ;;
        */virtio*/host*) echo virtio-scsi ;;
        */virtio*) echo virtio-blk ;;
        */vbd-*) echo xen ;;
        */usb*) echo usb ;;
        */ata*) echo sata ;;
        */host*) echo scsi ;;
        *) exit 1 ;;
    esac
)
