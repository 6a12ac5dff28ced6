/* The standard HIL messages, as other people's simulators speak them. Each HIL_SENSOR is one flight
 * tick, so LOOP_RATE must be the simulator's rate. */
#ifndef TC_LINK_STANDARD_HIL_H
#define TC_LINK_STANDARD_HIL_H

#include "flight/estimator/origin.h"
#include "link/request.h"

enum { TC_Q_SIMULATOR_PERIOD = 8 }; /* us */

typedef struct {
    uint64_t time;    /* us, of the last HIL_SENSOR */
    int32_t period;   /* TC_Q_SIMULATOR_PERIOD: the mean time between them; 0 until two have come */
    bool has_origin;  /* a pose has come */
    tc_origin origin; /* where the first pose was; the estimator takes it unless it has its own */
} tc_simulator;

bool tc_handle_hil_sensor(const tc_request *request);
bool tc_handle_hil_gps(const tc_request *request);
bool tc_handle_hil_pose(const tc_request *request);

/* Sends the last tick's motor commands as HIL_ACTUATOR_CONTROLS. */
void tc_simulator_answer(const tc_link *link);

/* Whether the simulator's rate is within 10 % of a REAL32 rate in Hz. */
bool tc_simulator_runs_at(const tc_simulator *simulator, uint32_t rate);

#endif
