"""Debian's Linux in QEMU, as a USB/IP client. It can reach only two ports of this machine."""

import os
import re
import select
import stat
import subprocess
import time
from pathlib import Path

MODULES = ["e1000", "usb-common", "usbcore", "usbip-core", "vhci-hcd", "cdc-acm"]
USBIP_HOST, STATION_HOST = "10.0.2.100", "10.0.2.101"
PATIENCE_S = 240
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
for module in {" ".join(MODULES)}; do insmod /$module.ko; done
ip address add 10.0.2.15/24 dev eth0; ip link set eth0 up
stty -echo; echo "ended 0"
while read -r line; do eval "$line"; echo "ended $?"; done
"""


def initramfs(files):
    """A cpio archive in the "new ASCII" format, of executables by path."""
    folders = {"proc", "sys", "dev", "var", "var/run"}
    folders |= {str(folder) for path in files for folder in Path(path).parents[:-1]}
    entries = [(folder, stat.S_IFDIR, b"") for folder in sorted(folders)]
    entries += [(path, stat.S_IFREG, data) for path, data in files.items()]
    archive = bytearray()
    for number, (path, kind, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
        fields = (number, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path) + 1, 0)
        for part in b"070701" + b"%08x" * 13 % fields + path.encode() + b"\0", data:
            archive += part + bytes(-len(part) % 4)
    return bytes(archive)


class Guest:
    """`kernel` is the folder that Debian's linux-image is unpacked in. BusyBox must be static."""

    def __init__(self, program, kernel, folder, usbip_port, station_port):
        busybox, usbip = program("busybox"), program("usbip")
        libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", usbip], text=True))
        files = {path[1:]: Path(path) for path in libraries}
        files |= {"bin/busybox": Path(busybox), "bin/usbip": Path(usbip)}
        files |= {f"{name}.ko": next(kernel.rglob(f"{name}.ko")) for name in MODULES}
        contents = {name: path.read_bytes() for name, path in files.items()}
        (folder / "initramfs").write_bytes(initramfs(contents | {"init": INIT.encode()}))
        forwards = (
            f"guestfwd=tcp:{host}:3240-cmd:{busybox} nc 127.0.0.1 {port}"
            for host, port in ((USBIP_HOST, usbip_port), (STATION_HOST, station_port))
        )
        self._process = subprocess.Popen(
            [
                program("qemu-system-x86_64"),
                *("-accel", "tcg", "-m", "192", "-nodefaults", "-no-reboot", "-display", "none"),
                *("-serial", "stdio", "-nic", f"user,model=e1000,restrict=on,{','.join(forwards)}"),
                *("-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", folder / "initramfs"),
                *("-append", "console=ttyS0 loglevel=0 panic=-1 cryptomgr.notests nokaslr"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def wait(self):
        """What the guest printed until its command ended, which must be a success."""
        said, deadline = "", time.monotonic() + PATIENCE_S
        while not (end := re.search(r"ended (\d+)\r\n", said)):
            ready = select.select([self._process.stdout], [], [], deadline - time.monotonic())[0]
            more = os.read(self._process.stdout.fileno(), 4096) if ready else b""
            assert more, said
            said += more.decode(errors="replace")
        assert end[1] == "0", said
        return said[: end.start()]

    def run(self, command):
        self._process.stdin.write(f"{command}\n".encode())
        return self.wait()

    def close(self):
        self._process.kill()
        self._process.communicate()
