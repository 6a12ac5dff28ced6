// DShot on the AUX outputs. TIM1 paces a DMA stream for each GPIO port, which writes the frames to
// the port's pins and then samples the replies. The pins' own timer channels would need a stream
// each to capture, and the F4 and F7 have too few to spare.
#include "drivers/dshot.h"
#include "boards/pixhawk/board.h"
#include "boards/stm32/timer.h"
#include "boards/stm32/wait.h"

// A bit has three slots: its pulse starts in the first, and ends in the second for a 0 or else in
// the third. A slot at rest comes before the frame, and a whole bit at rest after it: a pin can dip
// as it becomes an input, and the ESC must have taken the last bit by then.
enum { FRAME_BITS = 16, SLOTS_PER_BIT = 3, SLOTS = 1 + (FRAME_BITS + 1) * SLOTS_PER_BIT };
// The reply's bits are a quarter faster, and each is sampled three times.
enum { SLOT_HZ = 300000 * SLOTS_PER_BIT, SAMPLE_HZ = SLOT_HZ / 4 * 5 };
enum { TRANSFER_TIMEOUT_US = 200, STOP_FRAMES = 3 };

typedef struct {
    unsigned output;
    uint32_t mask;
} port_pin;

typedef struct {
    const dshot_stream *stream;
    unsigned count;
    port_pin each[COUNT(board.aux)];
    uint32_t pins;   // a bit for each that has an ESC
    uint32_t driven; // those pins' fields in MODER, as outputs
    uint32_t slots[SLOTS];
    uint16_t samples[TC_PORT_DSHOT_SAMPLES];
} port_state;

static struct {
    unsigned outputs, port_count;
    bool bidirectional;
    bool listening;    // the last frame was followed by sampling
    uint32_t requests; // TIM1's DIER
    uint32_t slot_counts, sample_counts;
    uint8_t port_of[COUNT(board.aux)];
    port_state ports[COUNT(board.dshot)];
} dshot;

static uint32_t pin_mask(unsigned output) {
    return BIT(board.aux[output].pin.pin & 15U);
}

// The word for BSRR that takes these pins to rest, or away from it. Bidirectional lines rest high.
static uint32_t to_level(uint32_t pins, bool resting) {
    return resting == dshot.bidirectional ? pins : pins << GPIO_BSRR_RESET_SHIFT;
}

static void stop_timer(void) {
    REGISTER(TIM1 + TIM_CR1) = 0;
    REGISTER(TIM1 + TIM_DIER) = 0; // This drops any request that is waiting.
}

static void start_timer(uint32_t counts) {
    REGISTER(TIM1 + TIM_ARR) = counts - 1;
    REGISTER(TIM1 + TIM_EGR) = TIM_EGR_UG;
    REGISTER(TIM1 + TIM_DIER) = dshot.requests;
    REGISTER(TIM1 + TIM_CR1) = TIM_CR1_CEN;
}

// Waits for every stream, and stops the timer. Returns false if a stream had to be abandoned.
static bool finish_transfers(void) {
    bool finished = true;
    for (const port_state *port = dshot.ports; port < dshot.ports + dshot.port_count; port++) {
        finished &= dma_finish(&port->stream->dma, TRANSFER_TIMEOUT_US);
    }
    stop_timer();
    return finished;
}

void dshot_rest(void) {
    if (dshot.outputs != 0) {
        (void)finish_transfers();
        dshot.listening = false;
        aux_drive_low();
    }
}

// The board's description lists the ports in the order in which its outputs first use them.
static void add_output(unsigned output) {
    const tc_pin pin = board.aux[output].pin.pin;
    unsigned index = 0;
    while (board.dshot[index].port != pin_port(pin)) {
        index++;
    }
    port_state *port = &dshot.ports[index];
    if (index == dshot.port_count) {
        *port = (port_state){.stream = &board.dshot[dshot.port_count++]};
        dshot.requests |= TIM_DIER_UDE << port->stream->channel;
    }
    dshot.port_of[output] = (uint8_t)index;
    port->each[port->count++] = (port_pin){output, pin_mask(output)};
    port->pins |= pin_mask(output);
    port->driven |= (uint32_t)PIN_OUTPUT << 2 * (pin & 15U);
    pin_drive(pin, dshot.bidirectional, dshot.bidirectional ? PIN_PULL_UP : 0);
}

void tc_port_dshot_open(unsigned outputs, bool bidirectional) {
    dshot_rest();
    aux_drive_low();
    clock_enable(TIM1);
    stop_timer();
    REGISTER(TIM1 + TIM_PSC) = 0;
    REGISTER(TIM1 + TIM_CCER) = 0;
    for (uint32_t index = 0; index < 4; index++) {
        REGISTER(TIM1 + TIM_CCMR1 + index / 2 * 4) = 0;
        REGISTER(TIM1 + TIM_CCR1 + 4 * index) = 1; // Each channel then matches once in a period.
    }
    dshot.port_count = dshot.requests = 0;
    dshot.bidirectional = bidirectional;
    dshot.slot_counts = (timer_hz(TIM1) + SLOT_HZ / 2) / SLOT_HZ;
    dshot.sample_counts = (timer_hz(TIM1) + SAMPLE_HZ / 2) / SAMPLE_HZ;
    for (unsigned output = 0; output < outputs; output++) {
        add_output(output);
    }
    for (port_state *port = dshot.ports; port < dshot.ports + dshot.port_count; port++) {
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            const bool starts_pulse =
                slot % SLOTS_PER_BIT == 1 && slot < FRAME_BITS * SLOTS_PER_BIT;
            port->slots[slot] = to_level(port->pins, !starts_pulse);
        }
        dma_connect(&port->stream->dma, port->stream->port + GPIO_BSRR);
    }
    dshot.outputs = outputs;
}

// Only each bit's second slot depends on the frames, and only one half of its word. So each sum
// builds two slots, one for a bit of each of the frame's bytes, and all stay in registers.
static void encode(port_state *port, const uint16_t frames[]) {
    enum { BYTE_BITS = FRAME_BITS / 2 };
    uint32_t sums[BYTE_BITS] = {0};
    for (const port_pin *pin = port->each; pin < port->each + port->count; pin++) {
        const uint32_t zeros = (uint16_t)~frames[pin->output];
        const uint32_t halves = zeros >> BYTE_BITS | zeros << 16;
#pragma GCC unroll 8
        for (unsigned bit = 0; bit < BYTE_BITS; bit++) {
            sums[bit] += (halves >> (BYTE_BITS - 1 - bit) & 0x10001U) * pin->mask;
        }
    }
    const uint32_t to_rest = to_level(1, true);
#pragma GCC unroll 8
    for (unsigned bit = 0; bit < BYTE_BITS; bit++) {
        port->slots[2 + SLOTS_PER_BIT * bit] = (sums[bit] & 0xFFFFU) * to_rest;
        port->slots[2 + SLOTS_PER_BIT * (BYTE_BITS + bit)] = (sums[bit] >> 16) * to_rest;
    }
}

// An ESC answers some 30 us after the frame, and its pin must be an input by then. No interrupt
// may do that, so this waits for the frame's end.
static void listen(void) {
    if (!finish_transfers()) {
        return;
    }
    for (port_state *port = dshot.ports; port < dshot.ports + dshot.port_count; port++) {
        const uint32_t gpio = port->stream->port;
        REGISTER(gpio + GPIO_MODER) &= ~port->driven;
        dma_read_halves(&port->stream->dma, gpio + GPIO_IDR, port->samples, COUNT(port->samples));
    }
    start_timer(dshot.sample_counts);
    dshot.listening = true;
}

void tc_port_dshot_send(const uint16_t frames[]) {
    (void)finish_transfers();
    dshot.listening = false;
    for (port_state *port = dshot.ports; port < dshot.ports + dshot.port_count; port++) {
        encode(port, frames);
        const uint32_t gpio = port->stream->port;
        REGISTER(gpio + GPIO_BSRR) = port->slots[0];
        REGISTER(gpio + GPIO_MODER) |= port->driven;
        dma_write_words(&port->stream->dma, gpio + GPIO_BSRR, port->slots, SLOTS);
    }
    start_timer(dshot.slot_counts);
    if (dshot.bidirectional) {
        listen();
    }
}

bool tc_port_dshot_collect(void) {
    const bool collected = dshot.listening && finish_transfers();
    dshot.listening = false;
    return collected;
}

const uint16_t *tc_port_dshot_samples(unsigned output, uint16_t *mask) {
    *mask = (uint16_t)pin_mask(output);
    return dshot.ports[dshot.port_of[output]].samples;
}

// An ESC that only loses its signal keeps its throttle for up to half a second. After a fault the
// state may be damaged, so it is checked first.
void dshot_stop_motors(void) {
    if (dshot.outputs != 0 && dshot.outputs <= COUNT(board.aux) &&
        dshot.port_count <= COUNT(dshot.ports)) {
        uint16_t frames[COUNT(board.aux)];
        for (size_t output = 0; output < COUNT(frames); output++) {
            frames[output] = tc_dshot_frame(TC_DSHOT_STOP, dshot.bidirectional);
        }
        for (int count = 0; count < STOP_FRAMES; count++) {
            (void)finish_transfers();
            delay_us(TRANSFER_TIMEOUT_US); // An ESC tells one frame from the next by the pause.
            tc_port_dshot_send(frames);
        }
        (void)finish_transfers();
    }
}
