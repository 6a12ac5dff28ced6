/* The flight core: parameters in, then one tick from sensors to motors.
 *
 * It knows nothing of boards, links or clocks. The simulator and every image call these same
 * functions, and get the same bits.
 *
 * Only flight.c, configure.c, command.c, commander.c, scheduler.c, commission.c and retune.c see
 * the whole of tc_flight. They hand its parts to the stages, whose arguments show what each reads
 * and writes. */
#ifndef TC_FLIGHT_FLIGHT_H
#define TC_FLIGHT_FLIGHT_H

#include "flight/airframe.h"
#include "flight/bumpless.h"
#include "flight/command.h"
#include "flight/estimator/estimator.h"
#include "flight/excitation.h"
#include "flight/formation.h"
#include "flight/hover_thrust.h"
#include "flight/modes/guidance.h"
#include "flight/notches.h"
#include "flight/pole_check.h"
#include "flight/position_stage.h"
#include "flight/supervisor/supervisor.h"
#include "flight/thrust_loss.h"
#include "flight/tuning.h"
#include "flight/verdict.h"
#include "laws/attitude.h"
#include "laws/yaw_filter.h"

struct tc_flight;

/* Runs `step`, and returns false if it had to abandon it for taking too long. */
typedef bool (*tc_guard)(void (*step)(struct tc_flight *), struct tc_flight *flight);

/* What every tick uses comes first, where a Cortex-M can reach it with short offsets. */
typedef struct tc_flight {
    bool armed;                 /* only commander.c writes this and the mode */
    int32_t mode;               /* a TC_MODE_ */
    int32_t phase;              /* a TC_PHASE_; in the rig's mode it stays TC_PHASE_DISARMED */
    uint16_t cycle_tick;        /* the scheduler's next tick, from 0 to TC_CYCLE_TICKS - 1 */
    bool starting;              /* the next tick that runs the laws resets them first */
    tc_saturations saturations; /* since the laws last started */
    int32_t law;                /* the id of the attitude law that should fly */
    tc_setpoint setpoint;       /* from guidance, or from the rig's input record */
    tc_estimate estimate;       /* external or onboard */
    tc_attitude_input attitude_input; /* the vehicle and its reference, as the law sees them */
    int32_t thrust;                   /* TC_Q_THRUST: what the mixer gave last tick */
    int32_t torque[3];                /* TC_Q_TORQUE: the law's latest command */
    tc_bumpless bumpless;
    tc_yaw_filter yaw_filter;
    tc_hover_thrust hover;
    tc_mixer mixer; /* the airframe's, scaled by the hover thrust */
    tc_limits limits;
    tc_home home;
    tc_guidance guidance;
    tc_supervisor supervisor;
    tc_thrust_loss thrust_loss;
    tc_reference_filter reference_filter; /* for attitudes that come straight from the setpoint */
    tc_rotors rotors;
    tc_notches notches;
    tc_excitation excitation;
    tc_airframe airframe;
    tc_attitude attitude;
    tc_position_stage position;
    tc_estimator estimator;

    int32_t configured_steps;     /* how far tc_flight_configure() has got */
    int32_t unsuitable_parameter; /* the index behind TC_VERDICT_UNSUITABLE, or TC_NO_MISFIT */
    uint32_t parameters[TC_PARAMETER_ROOM]; /* REAL32 bit patterns */
    tc_mission mission;
    tc_formation formation;
    tc_tuning tuning;
    tc_pole_check pole_check;

    /* A card's log stores all that comes before this mark. None of it may be a pointer or a size_t,
     * so that it has the same layout on a board and on the host. */
    int64_t state_end;
    tc_guard guard;      /* a board may set this, to limit the law's time */
    const char *refusal; /* the reason for the last refusal, in at most 40 characters */
    tc_events events;
} tc_flight;

/* The state at power-up: default parameters, no airframe, disarmed and in hold. */
void tc_flight_init(tc_flight *flight);

/* The same, but it keeps the parameters that it has. */
void tc_flight_restart(tc_flight *flight);

/* While armed, only ATT_LAW can be changed. Any other change needs tc_flight_configure() again. */
tc_verdict tc_flight_set_parameter(tc_flight *flight, uint16_t index, uint32_t real32);

/* Derives the next part of the settings from the parameters, in less time than a tick. Returns true
 * when nothing is left to do. */
bool tc_flight_configure(tc_flight *flight);

/* Whether the settings are complete and fit to fly. */
tc_verdict tc_flight_settings_verdict(const tc_flight *flight);

/* For a simulation only, and never where a motor can turn: from now on the vehicle arms in the air,
 * with no checks or failsafes, and flies the setpoint in each input record. Refused while armed. */
tc_verdict tc_flight_enter_rig(tc_flight *flight);

/* Call between ticks. A refusal leaves its reason in flight->refusal, and changes nothing that is
 * flown. Giving a command twice is safe. */
tc_verdict tc_flight_command(tc_flight *flight, const tc_command *command);

/* What TC_COMMAND_ARM does. */
tc_verdict tc_flight_arm(tc_flight *flight);

/* Why arming would be refused now, or NULL. */
const char *tc_flight_arming_refusal(const tc_flight *flight);

/* Stops the motors, even in the air. */
void tc_flight_disarm(tc_flight *flight);

/* Takes the oldest event that the operator has not been sent. Returns false if there is none. */
bool tc_flight_next_event(tc_flight *flight, tc_event *event);

/* Whether the law that should fly also flew the last tick, so that it needs no reset. */
TC_INLINE bool tc_flight_law_is_running(const tc_flight *flight) {
    return !flight->starting && flight->law == flight->attitude.state.law;
}

/* One period of the loop. While the vehicle is disarmed, the motor commands are 0. */
void tc_flight_tick(tc_flight *flight, const tc_flight_input *input, tc_flight_output *output);

/* An armed tick of the rig's mode in three parts, for a caller that watches the attitude law or
 * brings its own. The first fills attitude_input, the second runs the law, and the third mixes.
 * Torques are within +-TC_FULL_TORQUE. */
void tc_flight_guide(tc_flight *flight, const tc_flight_input *input);
void tc_flight_control(tc_flight *flight, int32_t torque[3]);
void tc_flight_actuate(tc_flight *flight, const int32_t torque[3], tc_flight_output *output);

#endif
