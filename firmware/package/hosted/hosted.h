/* An attitude law as the guest of another autopilot, its host. The host's own controller runs on in
 * every tick, and this decides whose torque goes to the mixer.
 *
 * The world frame is north-east-down and the body forward-right-down. Quaternions have the scalar
 * first. Torque and thrust are in the host's own units. No heap, no globals and no libm. */
#ifndef TERCEL_HOSTED_H
#define TERCEL_HOSTED_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All that the guest keeps. It starts as zeros. */
typedef struct {
    int64_t room[1280];
} tercel_hosted;

/* One of the host's parameters, and the row of Tercel's table that it sets. */
typedef struct {
    int32_t index;
    const char *name;
} tercel_parameter;

/* A gain of this value follows the airframe, and the host's filters and loop rate. */
enum { TERCEL_BY_RULE = -1 };

/* `tercel package` writes one, as `tercel_packaged` in vehicle.h. */
typedef struct {
    int32_t law, count;
    const tercel_parameter *parameters;
} tercel_package;

/* What changes slowly. The law is derived from it afresh each time that it takes over. */
typedef struct {
    const tercel_package *package;
    const float *values;         /* of its parameters */
    int32_t rotors;              /* how many the mixer drives */
    float gyro_cutoff;           /* Hz, of the second-order low-pass on the gyro; 0 for none */
    float notch_delay;           /* s, of the notches on the gyro, well below their centres */
    float hover_thrust;          /* the thrust that the host believes to hover */
    float hover_command;         /* what a motor is then told, from 0 to 1 */
    float command_per_torque[3]; /* what a torque of 1 then adds to that, where it adds most */
    bool lacks_tilt_rates;       /* its setpoint has a rate only in yaw */
} tercel_host;

/* One tick's signals. */
typedef struct {
    bool switched_on;
    bool armed;
    bool flying;            /* by the host's land detector, and neither taking off nor landing */
    const char *objection;  /* why the host must fly this tick itself, in 26 characters; or NULL */
    uint32_t resets;        /* changes whenever the estimator makes the attitude jump */
    float period;           /* s since the last tick */
    float age;              /* s by which the attitude and its setpoint are older than the gyro */
    float attitude[4];      /* body to world */
    float gyro[3];          /* rad/s, filtered */
    float velocity[3];      /* m/s, in the world frame; 0 if unknown */
    float setpoint[4];      /* the attitude that the host wants. It may jump */
    float setpoint_rate[3]; /* rad/s, in the setpoint's own frame */
    float thrust;           /* not negative */
    float stock[3];         /* the torque that the host's controller asks for now */
    float integral[3];      /* the part of that which comes from its integrator */
    float shortfall[3];     /* the part of the last tick's torque that the mixer could not give */
} tercel_signals;

typedef struct {
    float torque[3]; /* for the mixer, whoever flies */
    float trim[3];   /* the mean torque of late. While `engaged`, the integrator may be set to it */
    bool engaged;    /* the law flies */
    bool alarming;   /* the news is of a failure */
    const char *news; /* for the pilot, in at most 50 characters; or NULL */
} tercel_decision;

/* Call in every tick of the host's rate loop, switched on or not. */
void tercel_hosted_step(tercel_hosted *self, const tercel_host *host, const tercel_signals *signals,
                        tercel_decision *decision);

#ifdef __cplusplus
}
#endif

#endif
