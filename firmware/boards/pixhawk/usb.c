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
#define GRSTCTL_AHBIDL BIT(31)
#define GINTSTS_RXFLVL BIT(4)
#define GINTSTS_USBRST BIT(12)
#define GINTSTS_ENUMDNE BIT(13)
#define GCCFG_PWRDWN BIT(16)
#define GCCFG_NOVBUSSENS BIT(21)
#define DCFG_FULL_SPEED 3U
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
#define THREE_SETUPS (3U << 29)

enum { OUT_PACKET = 2, OUT_DONE = 3, SETUP_DONE = 4, SETUP_PACKET = 6 };

// The FIFOs share 320 words.
enum { RX_WORDS = 144, CONTROL_WORDS = 32, DATA_WORDS = 128, NOTICE_WORDS = 16 };
enum { RECEIVE_PACKETS = 6, OCTETS_PER_SECOND = 200000 };

// The controller needs 25 ms to become a device, and the host must see the bootloader leave.
enum { CONNECT_TICKS = 100, MOST_EVENTS = 16 };

static struct {
    bool working, configured, receiving;
    uint32_t ticks;
    usb_setup setup;
    usb_answer answer; // what is left of it
} usb;

void usb_open(void) {
    clock_enable(OTG_FS);
    pin_connect((signal){TC_PIN('A', 11), 10}, PIN_FAST);
    pin_connect((signal){TC_PIN('A', 12), 10}, PIN_FAST);
    GUSBCFG = GUSBCFG_PHYSEL;
    if (wait_until(GRSTCTL, GRSTCTL_AHBIDL, GRSTCTL_AHBIDL, 10000)) {
        delay(2); // ten cycles of the newly chosen transceiver's clock
        REGISTER(GRSTCTL) = GRSTCTL_CSRST;
        usb.working = wait_until(GRSTCTL, GRSTCTL_CSRST | GRSTCTL_AHBIDL, GRSTCTL_AHBIDL, 10000);
        delay(2);
        GUSBCFG = GUSBCFG_PHYSEL | GUSBCFG_DEVICE;
    }
}

static void connect(void) {
    DCFG = DCFG_FULL_SPEED;
    GRXFSIZ = RX_WORDS;
    DIEPTXF(0) = CONTROL_WORDS << 16 | RX_WORDS;
    DIEPTXF(USB_DATA) = DATA_WORDS << 16 | (RX_WORDS + CONTROL_WORDS);
    DIEPTXF(USB_NOTICES) = NOTICE_WORDS << 16 | (RX_WORDS + CONTROL_WORDS + DATA_WORDS);
#ifdef STM32_F4
    GCCFG = GCCFG_PWRDWN | GCCFG_NOVBUSSENS;
#else
    GCCFG = GCCFG_PWRDWN;
    GOTGCTL |= GOTGCTL_B_SESSION_VALID;
#endif
    DCTL = 0;
}

static void start_sending(uint32_t endpoint, const uint8_t *octets, size_t count) {
    const uint32_t packets = count ? (count + USB_PACKET - 1) / USB_PACKET : 1;
    DIEPTSIZ(endpoint) = packets << 19 | count;
    DIEPCTL(endpoint) |= EP_ENABLE | EP_CNAK;
    for (; count >= 4; count -= 4, octets += 4) {
        FIFO(endpoint) = tc_get32(octets);
    }
    if (count > 0) {
        FIFO(endpoint) = tc_read32((tc_payload){octets, count}, 0);
    }
}

static void stop_sending(uint32_t endpoint) {
    if (DIEPCTL(endpoint) & EP_ENABLE) {
        DIEPCTL(endpoint) |= EP_SNAK | EP_DISABLE;
        wait_until((uintptr_t)&DIEPCTL(endpoint), EP_ENABLE, 0, 100);
    }
    REGISTER(GRSTCTL) = GRSTCTL_TXFFLSH | endpoint << 6;
    wait_until(GRSTCTL, GRSTCTL_TXFFLSH, 0, 100);
}

static void configure(bool configured) {
    const uint32_t common = EP_SNAK | EP_DATA0 | (configured ? EP_ACTIVE : 0);
    stop_sending(USB_DATA);
    DIEPCTL(USB_DATA) = common | EP_BULK | USB_DATA << 22 | USB_PACKET;
    DIEPCTL(USB_NOTICES) = common | EP_INTERRUPT | USB_NOTICES << 22 | USB_NOTICE_PACKET;
    DOEPCTL(USB_DATA) = common | EP_BULK | USB_PACKET;
    usb.configured = configured;
    usb.receiving = false;
}

static void on_bus_reset(void) {
    stop_sending(0);
    configure(false);
    usb.answer.action = USB_REFUSE;
    DCFG = DCFG_FULL_SPEED;
    DOEPTSIZ(0) = THREE_SETUPS;
}

static void on_setup(void) {
    stop_sending(0);
    usb.answer = usb_answer_request(&usb.setup, usb.configured);
    usb.answer.size = usb.answer.size < usb.setup.length ? usb.answer.size : usb.setup.length;
    DOEPTSIZ(0) = THREE_SETUPS | 1U << 19 | USB_PACKET;
    switch (usb.answer.action) {
    case USB_REFUSE:
        DIEPCTL(0) |= EP_STALL;
        DOEPCTL(0) |= EP_STALL;
        return;
    case USB_SET_ADDRESS: // this controller takes it before the status stage
        DCFG = DCFG_FULL_SPEED | (usb.setup.value & 0x7FU) << 4;
        break;
    case USB_SET_CONFIGURATION:
        configure(usb.setup.value == 1);
        break;
    case USB_RESET_TOGGLE:
        if ((usb.setup.index & ~USB_IN) == USB_DATA) {
            *(usb.setup.index & USB_IN ? &DIEPCTL(USB_DATA) : &DOEPCTL(USB_DATA)) |= EP_DATA0;
        }
        break;
    default:
        break;
    }
    if (usb.setup.length > 0) { // the host will send data, or the status of a read
        DOEPCTL(0) |= EP_ENABLE | EP_CNAK;
    }
    usb.answer.action = usb.answer.action == USB_RECEIVE ? USB_RECEIVE : USB_SEND;
}

static void continue_answer(void) {
    usb_answer *answer = &usb.answer;
    if (answer->action == USB_SEND && !(DIEPCTL(0) & EP_ENABLE)) {
        const size_t count = answer->size < USB_PACKET ? answer->size : USB_PACKET;
        start_sending(0, answer->data, count);
        answer->size -= count;
        if (answer->size > 0) {
            answer->data += count;
        } else {
            answer->action = USB_REFUSE;
        }
    }
}

static void take_event(tc_channel *channel) {
    const uint32_t status = GRXSTSP;
    const uint32_t endpoint = status & 15;
    const uint32_t kind = status >> 17 & 15;
    const uint32_t count = status >> 4 & 0x7FF;
    uint32_t packet[USB_PACKET / 4] = {0};
    for (uint32_t index = 0; 4 * index < count; index++) {
        packet[index % COUNT(packet)] = FIFO(0);
    }
    if (kind == SETUP_PACKET) {
        __builtin_memcpy(&usb.setup, packet, sizeof usb.setup);
    } else if (kind == OUT_PACKET && endpoint == USB_DATA && count <= USB_PACKET) {
        tc_channel_receive(channel, (const tc_octet *)packet, count);
    } else if (kind == OUT_PACKET && count > 0 && usb.answer.action == USB_RECEIVE) {
        __builtin_memcpy(usb_line_coding, packet, sizeof usb_line_coding);
        usb.answer.action = USB_SEND;
    } else if (kind == OUT_DONE || kind == SETUP_DONE) {
        DOEPINT(endpoint) = DOEPINT(endpoint);
        usb.receiving &= endpoint != USB_DATA;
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
    for (int taken = 0; events & GINTSTS_RXFLVL && taken < MOST_EVENTS; taken++) {
        take_event(channel);
        events = GINTSTS;
    }
    continue_answer();

    // The host is told to wait until the channel has room for all that it may send.
    channel->octets_per_second = usb.configured ? OCTETS_PER_SECOND : 0;
    if (usb.configured && !usb.receiving &&
        tc_channel_receive_room(channel) >= RECEIVE_PACKETS * USB_PACKET) {
        DOEPTSIZ(USB_DATA) = RECEIVE_PACKETS << 19 | RECEIVE_PACKETS * USB_PACKET;
        DOEPCTL(USB_DATA) |= EP_ENABLE | EP_CNAK;
        usb.receiving = true;
    }
}

void usb_send(tc_channel *channel) {
    const tc_octet *octets;
    size_t count = usb.configured ? tc_channel_pending(channel, &octets) : 0;
    if (count > 0 && !(DIEPCTL(USB_DATA) & EP_ENABLE)) {
        count = count < 4 * DATA_WORDS ? count : 4 * DATA_WORDS;
        // A host holds back data until a packet is short, so the last one always is.
        count -= count % USB_PACKET == 0;
        start_sending(USB_DATA, octets, count);
        tc_channel_sent(channel, count);
    }
}
