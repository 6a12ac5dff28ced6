/* The states that MAVLink inputs start from. scenes.py records the sensors and octets of a few
 * flights, and replaying them here gives the same autopilot, bit for bit. */
#ifndef FUZZ_MAVLINK_SCENES_H
#define FUZZ_MAVLINK_SCENES_H

#include "autopilot/autopilot.h"

enum { SCENE_TICKS = 64 };

typedef struct {
    tc_autopilot autopilot;
    tc_flight_input sensors[SCENE_TICKS]; /* of the ticks that came next */
} scene;

/* The scenes point into `autopilot`, so they can be restored only there. */
void scenes_load(tc_autopilot *autopilot, const char *path);
const scene *scene_at(size_t number);

#endif
