/* Tercel's attitude laws for other firmware, from C or C++: floats and SI units outside, the same
 * fixed-point code inside. No heap, no globals and no libm.
 *
 * The world frame is north-east-down and the body forward-right-down. Quaternions have the scalar
 * first, and turn the body frame into the world frame. A torque is a share, from -1 to 1, of its
 * axis's authority: the torque at which the first rotor reaches idle or full thrust from hover.
 *
 * Yaw torque comes out low-pass filtered by AF_YAW_LEAD, for the torque that spins rotors up. Set
 * that to 0 if your firmware filters yaw itself, or if your simulator has no such torque. */
#ifndef TERCEL_ATTITUDE_H
#define TERCEL_ATTITUDE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All that one controller keeps. */
typedef struct {
    int64_t room[1024];
} tercel_attitude;

typedef struct {
    float attitude[4];
    float gyro[3];                   /* rad/s, with no low-pass filter: the laws have their own */
    float reference[4];              /* the attitude to track; it should move smoothly */
    float reference_rate[3];         /* rad/s, in the reference's own frame */
    float reference_acceleration[3]; /* rad/s^2, likewise; 0 if unknown */
    float reference_jerk[3];         /* rad/s^3, likewise; 0 if unknown */
    float applied[3];                /* the torque that your mixer gave last tick */
    float thrust;                    /* in multiples of the weight */
    float velocity[2];               /* m/s, forward and right; 0 if unknown */
    bool airborne;                   /* false on the ground, where nothing may learn or wind up */
} tercel_attitude_input;

/* Default parameters, and no law yet. */
void tercel_attitude_init(tercel_attitude *self);

/* Sets a parameter, such as LOOP_RATE, AF_MOTOR_LAG or CAS_P_R, for the next `configure`. False if
 * there is none of that name or the value is out of its range. */
bool tercel_attitude_set(tercel_attitude *self, const char *name, float value);

/* Chooses a law by name, such as "it2-lag". `authority` is each axis's, over its inertia, in
 * rad/s^2. Returns NULL, or what is unusable: "law", "authority" or a parameter's name. */
const char *tercel_attitude_configure(tercel_attitude *self, const char *law,
                                      const float authority[3]);

/* The next step starts afresh on the moving vehicle, from its `applied` torque. Call this whenever
 * another controller has been flying. */
void tercel_attitude_reset(tercel_attitude *self);

/* One tick, at LOOP_RATE. Returns false, and changes nothing, if no law is configured, an input is
 * not finite or beyond its format (64 rad/s for rates), or a quaternion is 5 % off unit length. */
bool tercel_attitude_step(tercel_attitude *self, const tercel_attitude_input *input,
                          float torque[3]);

/* How many results a Q format could not hold. It should stay at 0. */
uint32_t tercel_attitude_saturations(const tercel_attitude *self);

#ifdef __cplusplus
}
#endif

#endif
