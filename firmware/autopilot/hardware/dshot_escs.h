/* The motors' speed controllers (ESCs) when they take DShot: what they are sent, what they answer,
 * and whether they are fit to arm. */
#ifndef TC_AUTOPILOT_HARDWARE_DSHOT_ESCS_H
#define TC_AUTOPILOT_HARDWARE_DSHOT_ESCS_H

#include "drivers/dshot.h"
#include "flight/rotors.h"

typedef struct {
    int32_t count;                     /* that are being driven; 0 if none is */
    int32_t turn;                      /* the one whose answer is read next */
    bool bidirectional;                /* they answer */
    uint16_t pause_ms;                 /* before the next frames */
    uint16_t starting_ms;              /* of frames that say stop, before each is sure to obey */
    uint32_t read_at;                  /* us */
    uint16_t silent_ms[TC_MAX_ROTORS]; /* since each did; it stops counting */
} tc_dshot_escs;

/* Takes the AUX pins. With a count of 0 they all stay low. */
void tc_dshot_escs_open(tc_dshot_escs *escs, int32_t count, bool bidirectional);

/* The value for a command in TC_Q_UNIT, which is raised to `idle`. It never stops the motor. */
uint16_t tc_dshot_value(int32_t command, int32_t idle);

/* Call every millisecond. `at_rest` says that every value has been a stop for some time. */
void tc_dshot_escs_send(tc_dshot_escs *escs, const uint16_t values[TC_MAX_ROTORS], bool at_rest);

/* Writes some of the answers to the last frames, as the input record's `rotor_speeds`. `latest`
 * keeps each ESC's last, in rad/s. */
void tc_dshot_escs_read(tc_dshot_escs *escs, int32_t poles, int32_t speeds[TC_MAX_ROTORS],
                        uint16_t latest[TC_MAX_ROTORS]);

/* Names the first ESC that should answer and does not, or returns NULL. */
const char *tc_dshot_escs_fault(const tc_dshot_escs *escs);

#endif
