/* Takes the place of ArduPilot's library of this name, with the members that ArduCopter calls.
 *
 * A backend of that library would not do. It is not run while it is off, so it cannot know the
 * trim, and the library empties the stock integrator in every tick and at the hand-back. */
#pragma once

#include <AP_HAL/AP_HAL_Boards.h>

#if AP_CUSTOMCONTROL_ENABLED

#include <AC_AttitudeControl/AC_AttitudeControl.h>
#include <AP_AHRS/AP_AHRS_View.h>
#include <AP_Motors/AP_MotorsMulticopter.h>
#include <AP_Param/AP_Param.h>

class TercelAdapter;

class AC_CustomControl {
  public:
    /* ArduCopter fills in these pointers later, before it calls init(). */
    AC_CustomControl(AP_AHRS_View *&view, AC_AttitudeControl *&stock, AP_MotorsMulticopter *&motors,
                     float)
        : _view(view), _stock(stock), _motors(motors) {
    }

    void init();
    /* Runs between the stock rate controller and the mixer. */
    void update();
    /* Auxiliary function 109. */
    void set_custom_controller(bool on);
    void set_notch_sample_rate(float) {
    }

    static const AP_Param::GroupInfo var_info[];

  private:
    AP_AHRS_View *&_view;
    AC_AttitudeControl *&_stock;
    AP_MotorsMulticopter *&_motors;
    TercelAdapter *_adapter = nullptr;
    AP_Int8 _always_on;
    bool _switched_on = false;
};

#endif
