/* The part of guidance that sets the heading and the attitude. */
#include "flight/modes/guidance.h"

/* Each m/s adds 1/16 to the sine of half the tilt, which brakes by about 1.2 m/s^2. */
#define BRAKE_GAIN TC_RATIO(1, 16, TC_Q_UNIT - TC_Q_VELOCITY)
#define MAX_BRAKE_TILT TC_RATIO(22, 100, TC_Q_UNIT) /* the sine of half of 25 degrees */

/* A stick in a corner must not tilt the vehicle further than one pushed straight ahead. */
static void limit_to_circle(const tc_sticks *sticks, int32_t limited[2]) {
    const int32_t squared = sticks->forward * sticks->forward + sticks->right * sticks->right;
    const int32_t length = squared > (int32_t)TC_FULL_STICK * TC_FULL_STICK
                               ? tc_sqrt_wide((uint64_t)squared)
                               : TC_FULL_STICK;
    limited[0] = sticks->forward * TC_FULL_STICK / length;
    limited[1] = sticks->right * TC_FULL_STICK / length;
}

/* Sets the attitude from the setpoint's yaw and a tilt, given as sines of half angles in TC_Q_UNIT.
 * The tilt is about the level axes that the vehicle is `facing`, not about the setpoint's. The two
 * headings part when yaw saturates, and the tilt must not turn with that error. */
static void set_tilt(int32_t roll, int32_t pitch, tc_sine_cosine facing, tc_setpoint *setpoint) {
    const tc_sine_cosine yaw = tc_sincos(setpoint->yaw / 2);
    int32_t tilt[3] = {roll, pitch, 0};
    tc_turn_to_world(tilt, facing);
    const int32_t north = tilt[0], east = tilt[1];
    const int32_t scalar =
        tc_sqrt_wide((uint64_t)(tc_square(TC_ONE(TC_Q_UNIT)) - tc_square(north) - tc_square(east)));

    /* The product of the tilt's quaternion and the yaw's. */
    int32_t *attitude = setpoint->attitude;
    attitude[0] = tc_round(tc_wide(yaw.cosine, scalar), TC_Q_UNIT);
    attitude[1] = tc_round(tc_wide(yaw.cosine, north) + tc_wide(yaw.sine, east), TC_Q_UNIT);
    attitude[2] = tc_round(tc_wide(yaw.cosine, east) - tc_wide(yaw.sine, north), TC_Q_UNIT);
    attitude[3] = tc_round(tc_wide(yaw.sine, scalar), TC_Q_UNIT);
}

static int32_t brake_tilt(int32_t speed) {
    return BRAKE_GAIN * tc_clip(speed, MAX_BRAKE_TILT / BRAKE_GAIN);
}

/* Leans against the dead-reckoned velocity, so that the wind does not carry the vehicle off. */
static void brake(const tc_estimate *estimate, tc_sine_cosine facing, tc_setpoint *setpoint) {
    /* Turning by the opposite heading goes from north and east to forward and right. */
    int32_t velocity[3] = {estimate->velocity[0], estimate->velocity[1], 0};
    tc_turn_to_world(velocity, (tc_sine_cosine){.sine = -facing.sine, .cosine = facing.cosine});
    set_tilt(-brake_tilt(velocity[1]), brake_tilt(velocity[0]), facing, setpoint);
}

void tc_guidance_set_attitude(tc_guidance *guidance, const tc_vehicle_state *state,
                              const int32_t reference[4], tc_setpoint *setpoint) {
    const tc_offboard_stream *stream = &guidance->stream;
    const bool airborne = tc_is_airborne(state);
    const bool direct_offboard = state->mode == TC_MODE_OFFBOARD && stream->direct;
    limit_to_circle(&guidance->pilot.sticks, guidance->tilt_stick);

    if (airborne && !direct_offboard) {
        tc_trajectory_update_yaw_rate(&guidance->trajectory.goal, guidance->heading, state->limits,
                                      setpoint);
    } else {
        setpoint->yaw = guidance->heading;
        setpoint->yaw_rate = 0;
    }

    /* On the ground, and past the steepest tilt, body rates give way to a level attitude. */
    guidance->follows_rates = direct_offboard && stream->uses_rates && airborne &&
                              !tc_offboard_is_too_steep(reference, state->limits);

    if (direct_offboard && !stream->uses_rates) {
        tc_copy(setpoint->attitude, stream->attitude, 4);
    } else if (state->mode == TC_MODE_DESCEND && airborne && state->estimate->can_dead_reckon) {
        brake(state->estimate, guidance->facing, setpoint);
    } else {
        const bool sticks_tilt =
            state->mode == TC_MODE_STABILIZED || (state->mode == TC_MODE_ALTITUDE && airborne);
        const int32_t full_tilt = sticks_tilt ? state->limits->stick_tilt : 0;
        set_tilt(tc_scale_stick(guidance->tilt_stick[1], 0, full_tilt),
                 -tc_scale_stick(guidance->tilt_stick[0], 0, full_tilt), guidance->facing,
                 setpoint);
    }
}
