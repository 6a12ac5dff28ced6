/* Guidance: what each mode asks of the position and attitude stages. */
#ifndef TC_FLIGHT_MODES_GUIDANCE_H
#define TC_FLIGHT_MODES_GUIDANCE_H

#include "flight/modes/ground.h"
#include "flight/modes/offboard.h"
#include "flight/modes/pilot.h"

struct tc_flight;

typedef struct {
    int32_t heading;       /* rad Q29, the vehicle's */
    tc_sine_cosine facing; /* of that heading */
    int32_t lean[2];       /* the forward and right sticks, held within a circle */
    bool turning;          /* the stream's body rates stand in for the setpoint's attitude */
    bool catching;         /* stabilized came in the air, and the throttle has yet to come up */
    tc_intent intent;
    int32_t blind_speed; /* m/s Q22, down: a guess for when the height is unknown */
    tc_ground ground;
    tc_path path;
    tc_route route;
    tc_pilot pilot;
    tc_stream stream;
    tc_order next; /* the mission's next item, once prepared */
} tc_guidance;

tc_surroundings tc_guidance_surroundings(const struct tc_flight *flight);

/* Three of a round's slots. The first finds the heading and the phase, the second asks the mode for
 * a goal, and the third sets the attitude, unless the position stage does. */
void tc_guidance_orient(struct tc_flight *flight);
void tc_guidance_plan(struct tc_flight *flight);
void tc_guidance_pose(struct tc_flight *flight);

/* Every tick. */
void tc_guidance_advance(struct tc_flight *flight);

#endif
