# Runs inside Renode, in its IronPython 2.7. Each request is a line of hexadecimal octets for the
# UART. The answer, a millisecond of virtual time later, is a line of those that the UART sent.
from Antmicro.Renode.Time import TimeInterval
from System.IO import FileAccess, FileMode, FileShare, FileStream, StreamReader, StreamWriter

CR, NDTR = 0x10, 0x14


def pipe(path, access):
    return FileStream(path, FileMode.Open, access, FileShare.ReadWrite)


def serve(monitor, emulation, folder, uart_name, receiving, sending):
    machine = monitor.Machine
    dma, uart = machine["sysbus.dma1"], machine["sysbus." + uart_name]
    ring_size = 0
    sent = []
    uart.CharReceived += lambda octet: sent.append(int(octet))
    requests = StreamReader(pipe(folder + "/requests", FileAccess.Read))
    answers = StreamWriter(pipe(folder + "/answers", FileAccess.Write), AutoFlush=True)
    while True:
        line = requests.ReadLine()
        ring_size = ring_size or dma.ReadDoubleWord(receiving + NDTR)
        for at in range(0, len(line), 2):
            uart.WriteChar(int(line[at : at + 2], 16))
            # Renode's DMA has no circular mode.
            if dma.ReadDoubleWord(receiving + NDTR) == 0:
                dma.WriteDoubleWord(receiving + NDTR, ring_size)
        emulation.RunFor(TimeInterval.FromMilliseconds(1))
        # Nor does it clear EN when a transfer ends.
        if dma.ReadDoubleWord(sending + NDTR) == 0:
            dma.WriteDoubleWord(sending + CR, 0)
        answers.WriteLine("".join(format(octet, "02x") for octet in sent))
        del sent[:]
