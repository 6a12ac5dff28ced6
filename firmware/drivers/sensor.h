/* Three-axis sensors that are set up through registers. A chip is a table and one function; this
 * module identifies it, sets it up, keeps checking that set-up, and starts again when it is lost.
 * No call makes more than one transfer on I2C. */
#ifndef TC_DRIVERS_SENSOR_H
#define TC_DRIVERS_SENSOR_H

#include "drivers/device.h"
#include "drivers/part.h"

typedef struct {
    uint8_t address, value;
    uint8_t checked;  /* the bits that must read back as written */
    uint8_t pause_ms; /* after the write */
} tc_setting;

typedef struct tc_sensor tc_sensor;

typedef struct {
    uint8_t id_address, ids[2];
    uint8_t read_flag;    /* added to an address to read it */
    uint8_t read_padding; /* octets before a read's first: 0 or 1 */
    uint32_t hertz;       /* for set-up over SPI */
    const tc_setting *settings;
    uint8_t setting_count;
    uint8_t reset_count; /* leading settings that reset the chip; a repair skips them */
    uint8_t rest_ms;     /* before the last setting starts it again, unless it is needed at once */
    /* Adds a sample to `input`, if there is a new one. False if the chip failed to answer. NULL for
     * a chip that is only set up. */
    bool (*sample)(tc_sensor *sensor, tc_flight_input *input);
    /* Or NULL. Called between attempts to identify the chip. */
    void (*rouse)(tc_sensor *sensor);
    /* Or NULL. Called after the reset, for set-up that a table cannot express. */
    void (*prepare)(tc_sensor *sensor);
} tc_chip;

/* For body forward, right and down: the chip's axis, as in {TC_Y, -TC_X, TC_Z}. */
enum { TC_X = 1, TC_Y, TC_Z };

typedef struct tc_mounting {
    const tc_chip *chip;
    tc_device device;
    int8_t axes[3];
    const struct tc_mounting
        *otherwise; /* what other revisions of the board have instead, or NULL */
} tc_mounting;

typedef enum {
    TC_SENSOR_IDENTIFY,
    TC_SENSOR_ROUSE,
    TC_SENSOR_WRITE,
    TC_SENSOR_VERIFY,
    TC_SENSOR_RUN
} tc_sensor_stage;

struct tc_sensor {
    const tc_mounting *usual, *mounting;
    tc_part part;
    tc_sensor_stage stage;
    uint8_t setting;    /* the next to write or check */
    uint8_t mismatches; /* of that setting */
    uint8_t phase;      /* the chip's own */
    uint8_t grace;      /* calls for which it may still have nothing new */
    bool has_worked;
    bool has_started, has_stand_in;
};

extern const tc_chip tc_mpu6000, tc_icm20689, tc_icm42688p; /* whole IMUs */
extern const tc_chip tc_bmi0xx_gyro, tc_l3gd20, tc_l3gd20h;
extern const tc_chip tc_bmi055_accelerometer, tc_bmi088_accelerometer, tc_lsm303d_accelerometer;
extern const tc_chip tc_ist8310, tc_lsm303d_compass;
extern const tc_chip tc_unused_icm20602, tc_unused_icm42688p;

void tc_sensor_init(tc_sensor *sensor, const tc_mounting *mounting);
void tc_sensor_tend(tc_sensor *sensor);
/* True if the chip is running and answered. */
bool tc_sensor_sample(tc_sensor *sensor, tc_flight_input *input);
/* Resets a chip that answers, but wrongly. */
void tc_sensor_restart(tc_sensor *sensor);

/* For chips: changes some bits of a register, and keeps the others. */
void tc_sensor_change_bits(const tc_sensor *sensor, uint8_t address, uint8_t clear, uint8_t set);

/* For chips: three 16-bit counts along the chip's axes, times `scale`, into the body frame. */
void tc_sensor_to_body(const tc_sensor *sensor, const uint8_t octets[6], bool big_endian,
                       int32_t scale, int32_t body[3]);

/* For compasses, which are slower than their calls: the result of one that found a new sample, or
 * none. A compass that has had none for too long has failed. */
bool tc_sensor_keeps_up(tc_sensor *sensor, bool has_new);

/* For IMUs: big-endian counts at +-16 g and +-2000 deg/s. */
void tc_sensor_report_motion(const tc_sensor *sensor, const uint8_t accelerometer[6],
                             const uint8_t gyro[6], tc_flight_input *input);

#endif
