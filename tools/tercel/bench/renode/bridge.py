# Runs inside Renode, in its IronPython 2.7, from a timer of the running machine. That is Renode's
# fastest lockstep: pausing and resuming it costs several times as much.
#
# A request is a line with a number of milliseconds, and bytes for the UART in hexadecimal. Its
# answer comes that much virtual time later. It holds the wall time for which Renode ran between the
# two, the instructions since the start, and the bytes that the UART sent.
# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201, ANN204
from Antmicro.Renode.Peripherals.Timers import LimitTimer
from System import Convert
from System.Diagnostics import Stopwatch
from System.IO import FileAccess, FileMode, FileShare, FileStream, StreamReader, StreamWriter

# The offsets of stream 0's registers in a DMA controller, and the distance to the next stream's.
CR = 0x10
NDTR = 0x14
STREAM_SPACING = 0x18


def pipe(path, access):
    return FileStream(path, FileMode.Open, access, FileShare.ReadWrite)


class Stream:
    def __init__(self, machine, controller, number):
        self.dma = machine["sysbus.dma" + str(controller)]
        self.offset = STREAM_SPACING * number

    def read(self, register):
        return self.dma.ReadDoubleWord(self.offset + register)

    def write(self, register, value):
        self.dma.WriteDoubleWord(self.offset + register, value)


class Bridge:
    def __init__(self, machine, folder, uart, rx_stream, tx_stream):
        self.cpu = machine["sysbus.cpu"]
        self.uart = machine["sysbus." + uart]
        self.rx_stream = Stream(machine, *rx_stream)
        self.tx_stream = Stream(machine, *tx_stream)
        self.requests = StreamReader(pipe(folder + "/requests", FileAccess.Read))
        self.answers = StreamWriter(pipe(folder + "/answers", FileAccess.Write), AutoFlush=True)
        self.ring_size = 0
        self.sent = []
        self.watch = Stopwatch()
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
            self.tx_stream.write(CR, 0)
        sent = "".join(format(int(byte), "02x") for byte in self.sent)
        self.answers.WriteLine(" ".join([repr(seconds), str(self.cpu.ExecutedInstructions), sent]))
        del self.sent[:]
        milliseconds, received = self.requests.ReadLine().split(" ")
        self.receive(Convert.FromHexString(received))
        if self.timer.Limit != int(milliseconds):
            self.timer.Limit = self.timer.Value = int(milliseconds)
        self.watch.Restart()

    def receive(self, data):
        stream = self.rx_stream
        self.ring_size = self.ring_size or stream.read(NDTR)
        for byte in data:
            self.uart.WriteChar(byte)
            # Renode's DMA has no circular mode, so the count is reloaded here.
            if stream.read(NDTR) == 0:
                stream.write(NDTR, self.ring_size)
