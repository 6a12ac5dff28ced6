/* A Pixhawk's USB device, on a stand-in for its controller. It never sends more than the host asked
 * for, does a bounded amount in a tick, and can be enumerated after any requests. */
#include "boards/cortex_m/system.h"
#include "harness.h"

static volatile uint32_t *register_at(uint32_t address);
#undef REGISTER
#define REGISTER(address) (*register_at(address))
#define STM32_F7
#include "boards/pixhawk/usb.c"
#include "boards/pixhawk/usb_requests.c"

enum { SETUP, CONTROL_OUT, DATA_OUT, DATA_IN, RESET, TICK, KINDS };
enum { QUEUE_WORDS = 144, MOST_ACCESSES = 600, SIZE_BITS = 0x7FFFF };

/* What the controller and the host remember. */
static struct {
    uint32_t registers[0xC00 / 4], scratch;
    uint32_t queue[QUEUE_WORDS]; /* the receive FIFO: each status, then its packet */
    size_t queued, popped, packet_words;
    uint32_t fifos[2][DATA_WORDS];
    size_t pushed[2];
    bool reset;
    unsigned accesses;
    size_t asked, answered; /* bytes, in the latest control transfer */
} bus;

static tc_channel channel;

static volatile uint32_t *fifo(size_t endpoint) {
    if (bus.packet_words > 0) {
        bus.packet_words--;
        return &bus.queue[bus.popped++];
    }
    REQUIRE(endpoint < 2 && bus.pushed[endpoint] < (endpoint ? DATA_WORDS : CONTROL_WORDS));
    return &bus.fifos[endpoint][bus.pushed[endpoint]++];
}

static volatile uint32_t *register_at(uint32_t address) {
    const uint32_t offset = address - OTG_FS;
    const uint32_t inside = address - (uint32_t)(uintptr_t)bus.registers;
    bus.accesses++;
    if (inside < sizeof bus.registers) { /* the driver took a register's address */
        return &bus.registers[inside / 4];
    }
    if (address - UNIQUE_ID < 12) {
        bus.scratch = address * 0x9E3779B9U;
    } else if (offset >= 0x1000) {
        return fifo(offset / 0x1000 - 1);
    } else if (offset == 0x014) { /* GINTSTS */
        bus.scratch = (bus.reset ? GINTSTS_USBRST | GINTSTS_ENUMDNE : 0) |
                      (bus.popped < bus.queued ? GINTSTS_RXFLVL : 0);
        bus.reset = false;
    } else if (offset == 0x020) { /* GRXSTSP */
        REQUIRE(bus.packet_words == 0 && bus.popped < bus.queued);
        bus.scratch = bus.queue[bus.popped++];
        bus.packet_words = ((bus.scratch >> 4 & 0x7FF) + 3) / 4;
    } else {
        return &bus.registers[offset / 4];
    }
    return &bus.scratch;
}

/* The controller does at once whatever is waited for. */
bool poll_with_timeout(uint32_t address, uint32_t mask, uint32_t value, uint32_t timeout_us) {
    (void)address, (void)mask, (void)value, (void)timeout_us;
    for (uint32_t endpoint = 0; endpoint < 2; endpoint++) {
        if (DIEPCTL(endpoint) & EP_DISABLE) {
            DIEPCTL(endpoint) &= ~(EP_DISABLE | EP_ENABLE);
            bus.pushed[endpoint] = 0;
        }
    }
    return true;
}

void delay_us(uint32_t us) {
    (void)us;
}

void clock_enable(uint32_t peripheral) {
    (void)peripheral;
}

void pin_connect(af_pin af, uint32_t options) {
    (void)af, (void)options;
}

/* The host reads what an endpoint has ready. Returns its size. */
static size_t collect(uint32_t endpoint) {
    if (!(DIEPCTL(endpoint) & EP_ENABLE)) {
        return 0;
    }
    const size_t size = DIEPTSIZ(endpoint) & SIZE_BITS;
    REQUIRE(bus.pushed[endpoint] == (size + 3) / 4);
    REQUIRE(endpoint == 0 ? size <= USB_PACKET_SIZE : size % USB_PACKET_SIZE != 0);
    DIEPCTL(endpoint) &= ~EP_ENABLE;
    bus.pushed[endpoint] = 0;
    return size;
}

static void tick(bool host_reads) {
    do {
        bus.accesses = 0;
        usb_receive(&channel);
        usb_send(&channel);
        REQUIRE(bus.accesses <= MOST_ACCESSES && bus.packet_words == 0);
    } while (bus.popped < bus.queued);
    bus.popped = bus.queued = 0;
    if (host_reads) {
        bus.answered += collect(0);
        collect(USB_DATA_ENDPOINT);
        REQUIRE(bus.answered <= bus.asked);
    }
}

static void arrive(uint32_t kind, uint32_t endpoint, const uint8_t *packet, size_t size) {
    if (bus.queued + 2 + USB_PACKET_SIZE / 4 > QUEUE_WORDS) {
        tick(false);
    }
    const uint32_t done = kind == SETUP_PACKET ? SETUP_DONE : OUT_DONE;
    bus.queue[bus.queued++] = kind << 17 | (uint32_t)size << 4 | endpoint;
    memcpy(bus.queue + bus.queued, packet, size);
    bus.queued += (size + 3) / 4;
    bus.queue[bus.queued++] = done << 17 | endpoint;
}

static void request(const uint8_t setup[8]) {
    arrive(SETUP_PACKET, 0, setup, 8);
    bus.asked = (size_t)(setup[7] << 8 | setup[6]);
    bus.answered = 0;
}

static void play(script *input) {
    const uint8_t step = take8(input), kind = step % KINDS, detail = step / KINDS;
    uint8_t packet[USB_PACKET_SIZE];
    if (kind == SETUP) {
        take(input, packet, 8);
        request(packet);
    } else if (kind == CONTROL_OUT || kind == DATA_OUT) {
        arrive(OUT_PACKET, kind == DATA_OUT, packet, take_run(input, packet, USB_PACKET_SIZE));
    } else if (kind == DATA_IN) {
        const size_t length = take8(input);
        tc_octet *payload = tc_channel_reserve(&channel, length);
        if (payload != NULL && length > 0) {
            memset(payload, 1, length);
            tc_channel_commit(&channel, length, 0);
        }
    } else {
        bus.reset |= kind == RESET;
        tick(detail % 2 == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script input = {data, size};
    memset(&bus, 0, sizeof bus);
    memset(&usb, 0, sizeof usb);
    memset(&channel, 0, sizeof channel);
    usb_open();
    usb.ticks = CONNECT_TICKS - 1;
    tick(false);
    while (input.left > 0) {
        play(&input);
    }
    request((const uint8_t[]){0x80, 6, 0, 1, 0, 0, 64, 0});
    tick(true);
    REQUIRE(bus.answered == 18 && memcmp(bus.fifos[0], device, 18) == 0);
    return 0;
}
