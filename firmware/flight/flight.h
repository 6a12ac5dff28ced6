/* The flight core: parameters in, then one tick from sensors to motors.
 *
 * It knows nothing of boards, links or clocks. The simulator and every image call these same
 * functions, and get the same bits. */
#ifndef TC_FLIGHT_FLIGHT_H
#define TC_FLIGHT_FLIGHT_H

#include "flight/airframe.h"
#include "flight/command.h"
#include "flight/estimator/estimator.h"
#include "flight/excitation.h"
#include "flight/formation.h"
#include "flight/modes/guidance.h"
#include "flight/modes/mission.h"
#include "flight/notches.h"
#include "flight/position_stage.h"
#include "flight/supervisor/supervisor.h"
#include "flight/verdict.h"
#include "laws/attitude.h"
#include "math/vector.h"

/* Runs `step`, and returns false if it had to abandon it for taking too long. */
typedef bool (*tc_guard)(void (*step)(struct tc_flight *), struct tc_flight *flight);

typedef struct tc_flight {
    bool armed;
    int32_t mode;  /* a TC_MODE_ */
    int32_t phase; /* a TC_PHASE_; the rig's mode has none */
    uint16_t slot; /* of the round */
    bool starting; /* the next tick resets the laws onto the vehicle */
    tc_saturations saturations;
    int32_t law;                      /* the attitude law that should fly */
    tc_setpoint setpoint;             /* its attitude is the last usable one */
    tc_estimate estimate;             /* external or onboard */
    tc_attitude_input attitude_input; /* the vehicle and its reference, as the law sees them */
    int32_t thrust;                   /* Q27: what the mixer gave last tick */
    int32_t trim[3];                  /* Q27: the applied torque, averaged over about 0.5 s */
    int32_t trim_share;               /* Q31 */
    int32_t torque[3];                /* Q27: the law's latest */
    int32_t carry[3];                 /* Q27: what is left of the step from one law to the next */
    int32_t carry_share;              /* Q31 */
    tc_guard guard;                   /* a board may set this, to limit the law's time */
    const char *refusal;              /* why the last refused command was; at most 40 characters */
    tc_limits limits;
    tc_home home;
    tc_guidance guidance;
    tc_supervisor supervisor;
    tc_reference_filter reference_filter;
    tc_notches notches;
    tc_excitation excitation;
    tc_airframe airframe;
    tc_attitude attitude;
    tc_position_stage position;
    tc_estimator estimator;

    int32_t configured_steps;
    int32_t misfit; /* the parameter behind TC_VERDICT_MISFIT, or TC_NO_MISFIT */
    uint32_t parameters[TC_PARAMETER_ROOM]; /* REAL32 bit patterns */
    tc_mission mission;
    tc_formation formation;
} tc_flight;

/* Default parameters, no airframe, disarmed. */
void tc_flight_init(tc_flight *flight);

/* The same, but with the parameters that it has. */
void tc_flight_restart(tc_flight *flight);

/* While armed, only ATT_LAW can be set. */
tc_verdict tc_flight_set_parameter(tc_flight *flight, uint16_t index, uint32_t real32);

/* Derives a bounded slice of the settings from the parameters. True when nothing is left to do. */
bool tc_flight_configure(tc_flight *flight);

/* Whether the settings are whole and fit to fly. */
tc_verdict tc_flight_settings_verdict(const tc_flight *flight);

/* For a simulation only, and never where a motor can turn: from now on the vehicle arms in the air,
 * with no checks or failsafes, and flies the setpoint in each input record. Refused while armed. */
tc_verdict tc_flight_enter_rig(tc_flight *flight);

/* Between ticks. A refusal changes nothing but flight->refusal. Giving a command twice is safe. */
tc_verdict tc_flight_command(tc_flight *flight, const tc_command *command);

/* What TC_COMMAND_ARM does, and why it would be refused now, or NULL. */
tc_verdict tc_flight_arm(tc_flight *flight);
const char *tc_flight_objection(const tc_flight *flight);

/* Stops the motors, even in the air. */
void tc_flight_disarm(tc_flight *flight);

/* Takes the oldest event that the operator has not heard. False if there is none. */
bool tc_flight_next_event(tc_flight *flight, tc_event *event);

/* One period of the loop. Disarmed, the motors are 0. */
void tc_flight_tick(tc_flight *flight, const tc_flight_input *input, tc_flight_output *output);

/* An armed tick of the rig's mode in three parts, for a caller that watches the attitude law or
 * brings its own. The first fills attitude_input, and the second runs the law; torques are within
 * +-TC_FULL_TORQUE. */
void tc_flight_guide(tc_flight *flight, const tc_flight_input *input);
void tc_flight_control(tc_flight *flight, int32_t torque[3]);
void tc_flight_actuate(tc_flight *flight, const int32_t torque[3], tc_flight_output *output);

#endif
