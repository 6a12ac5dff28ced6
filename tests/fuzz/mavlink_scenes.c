#include "mavlink_scenes.h"

#include "harness.h"

#include <stdio.h>

enum { MOST_SCENES = 16 };
enum { POWER_UP, BYTES, MILLISECOND, KEEP }; /* as in scenes.py */

static scene scenes[MOST_SCENES];
static size_t scene_count, ticks_kept = SCENE_TICKS;

static void power_up(tc_autopilot *autopilot) {
    tc_autopilot_init(autopilot, &(tc_identity){.board_id = 50});
    const uint32_t rates[TC_CHANNEL_COUNT] = {5760, 92160, 200000};
    for (size_t index = 0; index < TC_CHANNEL_COUNT; index++) {
        autopilot->link.channels[index].octets_per_second = rates[index];
    }
}

static void pass_millisecond(tc_autopilot *autopilot, const tc_flight_input *sensors) {
    if (ticks_kept < SCENE_TICKS) {
        scenes[scene_count - 1].sensors[ticks_kept++] = *sensors;
    }
    tc_autopilot_tick(autopilot, sensors);
    tc_autopilot_poll(autopilot);
    autopilot->unsaved = false;
    for (size_t index = 0; index < TC_CHANNEL_COUNT; index++) {
        const tc_octet *octets;
        for (size_t count;
             (count = tc_channel_pending(&autopilot->link.channels[index], &octets));) {
            tc_channel_sent(&autopilot->link.channels[index], count);
        }
    }
}

void scenes_load(tc_autopilot *autopilot, const char *path) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file != NULL);
    struct {
        uint16_t kind, channel, size;
    } event;
    union {
        tc_flight_input sensors;
        tc_flight_output expected;
        uint8_t octets[1024];
    } with;
    while (fread(&event, sizeof event, 1, file) == 1) {
        REQUIRE(event.size <= sizeof with && fread(&with, 1, event.size, file) == event.size);
        if (event.kind == POWER_UP) {
            power_up(autopilot);
        } else if (event.kind == BYTES) {
            tc_channel_receive(&autopilot->link.channels[event.channel], with.octets, event.size);
        } else if (event.kind == MILLISECOND) {
            pass_millisecond(autopilot, &with.sensors);
        } else {
            REQUIRE(memcmp(autopilot->status.output.words, with.octets, sizeof with.expected) == 0);
            REQUIRE(scene_count < MOST_SCENES && ticks_kept == SCENE_TICKS);
            scenes[scene_count++].autopilot = *autopilot;
            ticks_kept = 0;
        }
    }
    fclose(file);
    REQUIRE(scene_count > 0);
}

const scene *scene_at(size_t number) {
    return &scenes[number % scene_count];
}
