import { Options } from "../options.ts";
import { isDisk, resolvePath } from "../paths.ts";
import { isKnown, type SimpleCommand } from "../step.ts";
import type { Check, Checks, Risk } from "./risk.ts";

const ERASES: Risk = { does: "erases a disk or a volume", catastrophic: true };
const MOUNTS: Risk = { does: "changes what is mounted" };

export const DISKS: Checks = {
  "mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs newfs_apfs newfs_hfs newfs_msdos": (command) => {
    const isImage = command.args.some((arg) => /\.(img|raw|iso|bin)$|swapfile$/.test(arg)) && !mayNameDisk(command);
    return [{ does: "makes a file system, which erases what was there", category: "format", catastrophic: !isImage }];
  },

  "wipefs": (command) => [{ does: "can erase a disk's signatures", catastrophic: mayNameDisk(command) }],

  "fdisk sfdisk cfdisk gdisk sgdisk parted gpart": (command) => {
    const onlyLists = command.args.some((arg) => /^(-l|--list|-p|--print|print|--dump|show)$/.test(arg)) &&
      !command.args.some((arg) => /^(mk|rm$|resize|--(zap|clear|delete|new)|-[Zzodn]$)/.test(arg));
    return [!onlyLists && { does: "changes a disk's partitions", catastrophic: mayNameDisk(command) }];
  },

  "shred wipe scrub": (command) => [{ does: "destroys data for good", catastrophic: namesDisk(command) }],
  "blkdiscard nwipe lvremove vgremove pvremove pvcreate": () => [ERASES],
  "badblocks": erasesWith(/^-\w*w/),
  "hdparm": erasesWith(/^--(security-erase|trim-sector|write-sector)/),
  "nvme": erasesWith(/^(format|sanitize|delete-ns|write-zeroes)$/),
  "cryptsetup": erasesWith(/^(luksFormat|luksErase|erase)$/),
  "mdadm": erasesWith(/^(--zero-superblock|--create|-C)$/),
  "zpool": erasesWith(/^(destroy|create|labelclear)$/),
  "diskutil": erasesWith(/^(erase|secureErase|zeroDisk|randomDisk|reformat|partitionDisk|delete(Volume|Container))/i),
  "zfs btrfs": ({ args }) => [
    args.some((arg) => /^(destroy|delete|rollback)$/.test(arg)) && { does: "destroys a volume" },
  ],

  "mount": ({ args }) => {
    const options = new Options(args, { valued: "-t" });
    return [(options.operands.length > 0 || options.has("-a")) && MOUNTS];
  },
  "umount swapoff": () => [MOUNTS],
  "fsck e2fsck resize2fs tune2fs xfs_repair lvreduce grub-install": () => [{ does: "changes a disk in place" }],
};

function erasesWith(argument: RegExp): Check {
  return ({ args }) => [args.some((arg) => argument.test(arg)) && ERASES];
}

function namesDisk({ args, folders }: SimpleCommand): boolean {
  return args.some((arg) => resolvePath(arg, folders).some(isDisk));
}

function mayNameDisk(command: SimpleCommand): boolean {
  return namesDisk(command) || !command.args.every(isKnown);
}
