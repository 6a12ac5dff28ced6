# Runs inside Renode, in its IronPython 2.7, from a timer of the running machine. That is Renode's
# fastest lockstep: pausing and resuming it costs several times as much.
#
# A request is a line with a number of milliseconds, and octets for the UART in hexadecimal. Its
# answer comes that much virtual time later. It holds the wall time for which Renode ran between the
# two, the instructions since the start, and the octets that the UART sent.
# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201, ANN204
# ruff: noqa: ANN
from Antmicro.Renode.Peripherals.Timers import LimitTimer
from System import Convert
from System.Diagnostics import Stopwatch
from System.IO import FileAccess, FileMode, FileShare, FileStream, StreamReader, StreamWriter

CR, NDTR = 0x10, 0x14


def pipe(path, access):
    return FileStream(path, FileMode.Open, access, FileShare.ReadWrite)


class Bridge:
    def __init__(self, machine, folder, uart, receiving, sending):
        self.dma, self.uart = machine["sysbus.dma1"], machine["sysbus." + uart]
        self.cpu, self.receiving, self.sending = machine["sysbus.cpu"], receiving, sending
        self.requests = StreamReader(pipe(folder + "/requests", FileAccess.Read))
        self.answers = StreamWriter(pipe(folder + "/answers", FileAccess.Write), AutoFlush=True)
        self.ring_size, self.sent, self.watch = 0, [], Stopwatch()
        self.uart.CharReceived += self.sent.append
        self.timer = LimitTimer(
            machine.ClockSource, 1000, self.uart, "bridge", enabled=True, eventEnabled=True
        )
        self.timer.Limit = self.timer.Value = 1
        self.timer.LimitReached += self.serve

    def serve(self):
        seconds = self.watch.Elapsed.TotalSeconds
        # Renode's DMA does not clear EN when a transfer ends.
        if self.sent:
            self.dma.WriteDoubleWord(self.sending + CR, 0)
        octets = "".join(format(int(octet), "02x") for octet in self.sent)
        self.answers.WriteLine(
            " ".join([repr(seconds), str(self.cpu.ExecutedInstructions), octets])
        )
        del self.sent[:]
        milliseconds, octets = self.requests.ReadLine().split(" ")
        self.receive(Convert.FromHexString(octets))
        if self.timer.Limit != int(milliseconds):
            self.timer.Limit = self.timer.Value = int(milliseconds)
        self.watch.Restart()

    def receive(self, octets):
        count = self.receiving + NDTR
        self.ring_size = self.ring_size or self.dma.ReadDoubleWord(count)
        for octet in octets:
            self.uart.WriteChar(octet)
            # Nor has it a circular mode.
            if self.dma.ReadDoubleWord(count) == 0:
                self.dma.WriteDoubleWord(count, self.ring_size)
