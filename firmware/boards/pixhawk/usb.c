// The OTG_FS controller as a device, with its FIFOs served by the processor.
#include "boards/pixhawk/usb.h"

#include "boards/pixhawk/usb_requests.h"
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"
#include "boards/stm32/wait.h"

#define GOTGCTL REGISTER(OTG_FS + 0x000)
#define GUSBCFG REGISTER(OTG_FS + 0x00C)
#define GRSTCTL (OTG_FS + 0x010)
#define GINTSTS REGISTER(OTG_FS + 0x014)
#define GRXSTSP REGISTER(OTG_FS + 0x020)
#define GRXFSIZ REGISTER(OTG_FS + 0x024)
#define DIEPTXF(endpoint) REGISTER(OTG_FS + ((endpoint) ? 0x100 + 4 * (endpoint) : 0x028))
#define GCCFG REGISTER(OTG_FS + 0x038)
#define DCFG REGISTER(OTG_FS + 0x800)
#define DCTL REGISTER(OTG_FS + 0x804)
#define DIEPCTL(endpoint) REGISTER(OTG_FS + 0x900 + 0x20 * (endpoint))
#define DIEPTSIZ(endpoint) REGISTER(OTG_FS + 0x910 + 0x20 * (endpoint))
#define DOEPCTL(endpoint) REGISTER(OTG_FS + 0xB00 + 0x20 * (endpoint))
#define DOEPINT(endpoint) REGISTER(OTG_FS + 0xB08 + 0x20 * (endpoint))
#define DOEPTSIZ(endpoint) REGISTER(OTG_FS + 0xB10 + 0x20 * (endpoint))
#define FIFO(endpoint) REGISTER(OTG_FS + 0x1000 + 0x1000 * (endpoint))

#define GOTGCTL_B_SESSION_VALID (BIT(6) | BIT(7))
#define GUSBCFG_PHYSEL BIT(6)
#define GUSBCFG_DEVICE (BIT(30) | 6U << 10) // with the turnaround for an AHB above 32 MHz
#define GRSTCTL_CSRST BIT(0)
#define GRSTCTL_TXFFLSH BIT(5)
#define GRSTCTL_TXFNUM(number) ((number) << 6)
#define GRSTCTL_AHBIDL BIT(31)
#define GINTSTS_RXFLVL BIT(4)
#define GINTSTS_USBRST BIT(12)
#define GINTSTS_ENUMDNE BIT(13)
#define GCCFG_PWRDWN BIT(16)
#define GCCFG_NOVBUSSENS BIT(21)
#define DCFG_FULL_SPEED 3U
#define DCFG_ADDRESS(address) (((address) & 0x7FU) << 4)
#define DCTL_CGINAK BIT(8)
#define EP_ACTIVE BIT(15)
#define EP_BULK (2U << 18)
#define EP_INTERRUPT (3U << 18)
#define EP_STALL BIT(21)
#define EP_CNAK BIT(26)
#define EP_SNAK BIT(27)
#define EP_DATA0 BIT(28)
#define EP_DISABLE BIT(30)
#define EP_ENABLE BIT(31)
#define EP_TX_FIFO(number) ((number) << 22)
#define TSIZ_PACKETS(count) ((count) << 19)
#define TSIZ_THREE_SETUPS (3U << 29)
#define TX_FIFO(start, words) ((words) << 16 | (start))
#define RXSTS_ENDPOINT(status) ((status) & 15)
#define RXSTS_BYTES(status) ((status) >> 4 & 0x7FF)
#define RXSTS_KIND(status) ((status) >> 17 & 15)

enum { ALTERNATE_FUNCTION = 10, RESET_TIMEOUT_US = 10000, ENDPOINT_TIMEOUT_US = 100 };

// The kinds of entry in the receive FIFO.
enum { OUT_PACKET = 2, OUT_DONE = 3, SETUP_DONE = 4, SETUP_PACKET = 6 };

// The FIFOs share 320 words.
enum { RX_WORDS = 144, CONTROL_WORDS = 32, DATA_WORDS = 128, NOTIFY_WORDS = 16 };
enum { RECEIVE_PACKETS = 6, BYTES_PER_SECOND = 200000 };

// The controller needs 25 ms to become a device, and the host must see the bootloader leave.
enum { CONNECT_TICKS = 100 };

// A host that floods the port must not make a tick overrun.
enum { MAX_EVENTS_PER_TICK = 16 };

// Data that lies unread for this long on a closed port is dropped.
enum { STALE_TICKS = 100, LINE_STATE_DTR = 1 };

static struct {
    bool working;              // The controller came out of its reset.
    bool configured;           // The host has chosen the configuration.
    bool open;                 // It has raised DTR, as most do when a program opens the port.
    bool receiving;            // The data endpoint is accepting packets.
    uint32_t ticks;            // up to CONNECT_TICKS
    uint32_t ticks_since_send; // up to STALE_TICKS
    usb_setup setup;
    usb_response response; // the part that is still to be sent; USB_STALL when there is none
} usb;

void usb_open(void) {
    clock_enable(OTG_FS);
    pin_connect((af_pin){TC_PIN('A', 11), ALTERNATE_FUNCTION}, PIN_FAST);
    pin_connect((af_pin){TC_PIN('A', 12), ALTERNATE_FUNCTION}, PIN_FAST);
    GUSBCFG = GUSBCFG_PHYSEL;
    if (wait_until(GRSTCTL, GRSTCTL_AHBIDL, GRSTCTL_AHBIDL, RESET_TIMEOUT_US)) {
        delay_us(2); // ten cycles of the newly chosen transceiver's clock
        REGISTER(GRSTCTL) = GRSTCTL_CSRST;
        usb.working =
            wait_until(GRSTCTL, GRSTCTL_CSRST | GRSTCTL_AHBIDL, GRSTCTL_AHBIDL, RESET_TIMEOUT_US);
        delay_us(2);
        GUSBCFG = GUSBCFG_PHYSEL | GUSBCFG_DEVICE;
    }
}

static void connect(void) {
    DCFG = DCFG_FULL_SPEED;
    GRXFSIZ = RX_WORDS;
    DIEPTXF(0) = TX_FIFO(RX_WORDS, CONTROL_WORDS);
    DIEPTXF(USB_DATA_ENDPOINT) = TX_FIFO(RX_WORDS + CONTROL_WORDS, DATA_WORDS);
    DIEPTXF(USB_NOTIFY_ENDPOINT) = TX_FIFO(RX_WORDS + CONTROL_WORDS + DATA_WORDS, NOTIFY_WORDS);
#ifdef STM32_F4
    GCCFG = GCCFG_PWRDWN | GCCFG_NOVBUSSENS;
#else
    GCCFG = GCCFG_PWRDWN;
    GOTGCTL |= GOTGCTL_B_SESSION_VALID;
#endif
    DCTL = 0;
}

static void start_sending(uint32_t endpoint, const uint8_t *bytes, size_t count) {
    const uint32_t packets = count ? (count + USB_PACKET_SIZE - 1) / USB_PACKET_SIZE : 1;
    DIEPTSIZ(endpoint) = TSIZ_PACKETS(packets) | count;
    DIEPCTL(endpoint) |= EP_ENABLE | EP_CNAK;
    for (; count >= 4; count -= 4, bytes += 4) {
        FIFO(endpoint) = tc_get32(bytes);
    }
    if (count > 0) {
        FIFO(endpoint) = tc_read32((tc_payload){bytes, count}, 0);
    }
}

static void stop_sending(uint32_t endpoint) {
    if (DIEPCTL(endpoint) & EP_ENABLE) {
        DIEPCTL(endpoint) |= EP_SNAK | EP_DISABLE;
        wait_until((uintptr_t)&DIEPCTL(endpoint), EP_ENABLE, 0, ENDPOINT_TIMEOUT_US);
    }
    REGISTER(GRSTCTL) = GRSTCTL_TXFFLSH | GRSTCTL_TXFNUM(endpoint);
    wait_until(GRSTCTL, GRSTCTL_TXFFLSH, 0, ENDPOINT_TIMEOUT_US);
}

static void configure(bool configured) {
    const uint32_t common = EP_SNAK | EP_DATA0 | (configured ? EP_ACTIVE : 0);
    stop_sending(USB_DATA_ENDPOINT);
    DIEPCTL(USB_DATA_ENDPOINT) = common | EP_BULK | EP_TX_FIFO(USB_DATA_ENDPOINT) | USB_PACKET_SIZE;
    DIEPCTL(USB_NOTIFY_ENDPOINT) =
        common | EP_INTERRUPT | EP_TX_FIFO(USB_NOTIFY_ENDPOINT) | USB_NOTIFY_PACKET_SIZE;
    DOEPCTL(USB_DATA_ENDPOINT) = common | EP_BULK | USB_PACKET_SIZE;
    usb.configured = configured;
    usb.open = usb.receiving = false;
}

static void on_bus_reset(void) {
    stop_sending(0);
    configure(false);
    usb.response.action = USB_STALL;
    DCFG = DCFG_FULL_SPEED;
    DOEPTSIZ(0) = TSIZ_THREE_SETUPS;
}

static void on_setup(void) {
    stop_sending(0);
    usb.response = usb_handle_request(&usb.setup, usb.configured);
    usb.response.size = usb.response.size < usb.setup.length ? usb.response.size : usb.setup.length;
    DOEPTSIZ(0) = TSIZ_THREE_SETUPS | TSIZ_PACKETS(1U) | USB_PACKET_SIZE;
    switch (usb.response.action) {
    case USB_STALL:
        DIEPCTL(0) |= EP_STALL;
        DOEPCTL(0) |= EP_STALL;
        return;
    case USB_SET_ADDRESS: // This controller needs the address before the status stage.
        DCFG = DCFG_FULL_SPEED | DCFG_ADDRESS(usb.setup.value);
        break;
    case USB_SET_CONFIGURATION:
        configure(usb.setup.value == 1);
        break;
    case USB_OPEN:
        usb.open = (usb.setup.value & LINE_STATE_DTR) != 0;
        break;
    case USB_RESET_TOGGLE:
        if ((usb.setup.index & ~USB_IN) == USB_DATA_ENDPOINT) {
            *(usb.setup.index & USB_IN ? &DIEPCTL(USB_DATA_ENDPOINT)
                                       : &DOEPCTL(USB_DATA_ENDPOINT)) |= EP_DATA0;
        }
        break;
    default:
        break;
    }
    if (usb.setup.length > 0) { // The host will send data, or acknowledge what it reads.
        DOEPCTL(0) |= EP_ENABLE | EP_CNAK;
    }
    usb.response.action = usb.response.action == USB_RECEIVE ? USB_RECEIVE : USB_SEND;
}

static void continue_response(void) {
    usb_response *response = &usb.response;
    if (response->action == USB_SEND && !(DIEPCTL(0) & EP_ENABLE)) {
        const size_t count = response->size < USB_PACKET_SIZE ? response->size : USB_PACKET_SIZE;
        start_sending(0, response->data, count);
        response->size -= count;
        if (response->size > 0) {
            response->data += count;
        } else {
            response->action = USB_STALL;
        }
    }
}

static void pop_receive_fifo(tc_channel *channel) {
    const uint32_t status = GRXSTSP;
    const uint32_t endpoint = RXSTS_ENDPOINT(status);
    const uint32_t kind = RXSTS_KIND(status);
    const uint32_t count = RXSTS_BYTES(status);
    uint32_t packet[USB_PACKET_SIZE / 4] = {0};
    for (uint32_t index = 0; 4 * index < count; index++) {
        packet[index % COUNT(packet)] = FIFO(0);
    }
    if (kind == SETUP_PACKET) {
        __builtin_memcpy(&usb.setup, packet, sizeof usb.setup);
    } else if (kind == OUT_PACKET && endpoint == USB_DATA_ENDPOINT && count <= USB_PACKET_SIZE) {
        tc_channel_receive(channel, (const tc_octet *)packet, count);
    } else if (kind == OUT_PACKET && count > 0 && usb.response.action == USB_RECEIVE) {
        __builtin_memcpy(usb_line_coding, packet, sizeof usb_line_coding);
        usb.response.action = USB_SEND;
    } else if (kind == OUT_DONE || kind == SETUP_DONE) {
        DOEPINT(endpoint) = DOEPINT(endpoint); // Writing a flag clears it.
        usb.receiving &= endpoint != USB_DATA_ENDPOINT;
        if (kind == SETUP_DONE) {
            on_setup();
        }
    }
}

void usb_receive(tc_channel *channel) {
    if (usb.ticks < CONNECT_TICKS) {
        if (usb.working && ++usb.ticks == CONNECT_TICKS) {
            connect();
        }
        return;
    }
    uint32_t events = GINTSTS;
    if (events & (GINTSTS_USBRST | GINTSTS_ENUMDNE)) {
        GINTSTS = events & (GINTSTS_USBRST | GINTSTS_ENUMDNE);
        if (events & GINTSTS_USBRST) {
            on_bus_reset();
        }
        DCTL = DCTL_CGINAK;
    }
    for (int taken = 0; events & GINTSTS_RXFLVL && taken < MAX_EVENTS_PER_TICK; taken++) {
        pop_receive_fifo(channel);
        events = GINTSTS;
    }
    continue_response();

    // The host is told to wait until the channel has room for all that it may send.
    channel->octets_per_second = usb.configured ? BYTES_PER_SECOND : 0;
    if (usb.configured && !usb.receiving &&
        tc_channel_receive_room(channel) >= RECEIVE_PACKETS * USB_PACKET_SIZE) {
        DOEPTSIZ(USB_DATA_ENDPOINT) =
            TSIZ_PACKETS(RECEIVE_PACKETS) | RECEIVE_PACKETS * USB_PACKET_SIZE;
        DOEPCTL(USB_DATA_ENDPOINT) |= EP_ENABLE | EP_CNAK;
        usb.receiving = true;
    }
}

// Otherwise the next program would take an old heartbeat or acknowledgement for a new one. That
// cannot wait until the port is opened, because Linux begins to read before it raises DTR.
static void drop_stale_data(tc_channel *channel) {
    stop_sending(USB_DATA_ENDPOINT);
    const tc_octet *bytes;
    for (size_t count; (count = tc_channel_pending(channel, &bytes)) > 0;) {
        tc_channel_sent(channel, count);
    }
}

void usb_send(tc_channel *channel) {
    if (usb.configured && !usb.open && usb.ticks_since_send == STALE_TICKS &&
        DIEPCTL(USB_DATA_ENDPOINT) & EP_ENABLE) {
        drop_stale_data(channel);
    }
    const tc_octet *bytes;
    size_t count = usb.configured ? tc_channel_pending(channel, &bytes) : 0;
    if (count > 0 && !(DIEPCTL(USB_DATA_ENDPOINT) & EP_ENABLE)) {
        usb.ticks_since_send = 0;
        count = count < 4 * DATA_WORDS ? count : 4 * DATA_WORDS;
        // A host passes data on only after a short packet, so a transfer never ends on a full one.
        count -= count % USB_PACKET_SIZE == 0;
        start_sending(USB_DATA_ENDPOINT, bytes, count);
        tc_channel_sent(channel, count);
    }
    usb.ticks_since_send += usb.ticks_since_send < STALE_TICKS;
}
