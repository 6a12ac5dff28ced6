<?xml version="1.0"?>
<mavlink>
  <include>development.xml</include>
  <enums>
    <enum name="MAV_CMD">
      <entry value="24200" name="MAV_CMD_TERCEL_ENTER_HIL">
        <description>Take sensors from this port and leave the motor pins dead until a reboot. Denied while armed outside HIL. In HIL, it disarms and starts the simulated flight afresh.</description>
        <param index="1" label="Mode" enum="TERCEL_HIL">How ticks are paced.</param>
        <param index="2" label="Options" enum="TERCEL_HIL_OPTION">A sum of options.</param>
        <param index="3" label="Layout">For the lockstep and free modes, the sender's TERCEL_RECORD_LAYOUT.</param>
      </entry>
      <entry value="24208" name="MAV_CMD_TERCEL_TRACE">
        <description>Stream TERCEL_TRACE on this port, so that the flight can be replayed. Starting restarts the flight core, and is denied while armed or if the port is too slow.</description>
        <param index="1" label="On">1 starts, 0 stops, 2 asks for lost messages again.</param>
        <param index="2" label="Layout">To start, the sender's TERCEL_RECORD_LAYOUT. To ask again, the first message's number.</param>
        <param index="3" label="Count">How many messages to send again.</param>
      </entry>
      <entry value="24210" name="MAV_CMD_TERCEL_TEST_MOTOR">
        <description>Turn one motor slowly. The firmware ends the test by itself. Denied while armed, in HIL, with the safety switch on or with a hardware fault.</description>
        <param index="1" label="Motor">The rotor's number in the airframe, from 1. 0 ends a test.</param>
        <param index="2" label="Throttle" units="%">At most 20.</param>
        <param index="3" label="Time" units="s">At most 2.</param>
        <param index="4" label="Propellers off">Must be 1, to confirm that they are.</param>
      </entry>
      <entry value="24209" name="MAV_CMD_TERCEL_HOLD_ARMING">
        <description>Keep the vehicle from arming, while its owner tries the transmitter's sticks and switches. A reboot also ends it. Denied while armed.</description>
        <param index="1" label="On">1 starts, 0 ends.</param>
      </entry>
      <entry value="24211" name="MAV_CMD_TERCEL_SET_UP_ESCS">
        <description>Calibrate PWM speed controllers, or turn every motor slowly to find the idle. It is denied and ended as a motor test is.</description>
        <param index="1" label="Step" enum="TERCEL_ESC_STEP">What to do.</param>
        <param index="2" label="Width" units="us">To turn the motors: 1000 to 1250.</param>
        <param index="3" label="Time" units="s">To turn the motors: at most 2.</param>
        <param index="4" label="Propellers off">Must be 1, to confirm that they are.</param>
      </entry>
    </enum>
    <enum name="TERCEL_ESC_STEP">
      <entry value="1" name="TERCEL_ESC_STEP_CALIBRATE"><description>Start a calibration, with the battery plugged in.</description></entry>
      <entry value="2" name="TERCEL_ESC_STEP_CONTINUE"><description>Keep it going for another second. Denied, with the reason, if it has failed.</description></entry>
      <entry value="3" name="TERCEL_ESC_STEP_TURN"><description>Send one width to every motor.</description></entry>
      <entry value="4" name="TERCEL_ESC_STEP_NONE_TURNED"><description>The owner saw no motor turn when they were tried.</description></entry>
    </enum>
    <enum name="TERCEL_ESC_STAGE">
      <entry value="0" name="TERCEL_ESC_STAGE_OFF"><description>No calibration is under way.</description></entry>
      <entry value="1" name="TERCEL_ESC_STAGE_UNPLUG"><description>It waits for the battery to be unplugged.</description></entry>
      <entry value="2" name="TERCEL_ESC_STAGE_DRAIN"><description>It sends no pulses, so that an ESC that still has power disarms.</description></entry>
      <entry value="3" name="TERCEL_ESC_STAGE_PLUG_IN"><description>It sends full throttle, and waits for the battery.</description></entry>
      <entry value="4" name="TERCEL_ESC_STAGE_HIGH"><description>The ESCs measure full throttle.</description></entry>
      <entry value="5" name="TERCEL_ESC_STAGE_LOW"><description>The ESCs measure the disarmed width.</description></entry>
      <entry value="6" name="TERCEL_ESC_STAGE_TRY"><description>After UNPLUG: every motor gets 1250 us, at which it turns if it still has power.</description></entry>
      <entry value="7" name="TERCEL_ESC_STAGE_ASK"><description>After TRY, and before DRAIN: it waits for NONE_TURNED.</description></entry>
    </enum>
    <enum name="TERCEL_TRACE_KIND">
      <entry value="0" name="TERCEL_TRACE_KIND_MORE"><description>The changes go on in the next message.</description></entry>
      <entry value="1" name="TERCEL_TRACE_KIND_TICK"><description>A tick. The words are its input, as changes to the last; the value is a check of its output.</description></entry>
      <entry value="2" name="TERCEL_TRACE_KIND_START"><description>The core restarted. The word is TERCEL_RECORD_LAYOUT; the value is a check of the parameters.</description></entry>
      <entry value="3" name="TERCEL_TRACE_KIND_CONFIGURE"><description>One slice of the settings was derived.</description></entry>
      <entry value="4" name="TERCEL_TRACE_KIND_PARAMETER"><description>The word is a parameter's index; the value is the REAL32 that it was offered.</description></entry>
      <entry value="5" name="TERCEL_TRACE_KIND_COMMAND"><description>The words are a tc_command, less its trailing zeros.</description></entry>
      <entry value="6" name="TERCEL_TRACE_KIND_STATE"><description>Only in a card's log: the trace begins or resumes from a stored state. The value is the milliseconds that were lost before it.</description></entry>
    </enum>
    <enum name="TERCEL_HIL">
      <entry value="0" name="TERCEL_HIL_OFF"><description>Real sensors and motors.</description></entry>
      <entry value="1" name="TERCEL_HIL_LOCKSTEP"><description>One tick for each TERCEL_INPUT.</description></entry>
      <entry value="2" name="TERCEL_HIL_FREE"><description>The board's clock ticks on the newest TERCEL_INPUT.</description></entry>
      <entry value="3" name="TERCEL_HIL_STANDARD"><description>One tick for each HIL_SENSOR, and HIL_ACTUATOR_CONTROLS answers it.</description></entry>
      <entry value="4" name="TERCEL_HIL_STANDARD_POSE"><description>As the standard mode, but the pose comes from HIL_STATE_QUATERNION instead of the estimator.</description></entry>
    </enum>
    <enum name="TERCEL_HIL_OPTION" bitmask="true">
      <entry value="1" name="TERCEL_HIL_OPTION_DEFAULTS"><description>Every parameter takes its default, until the reboot.</description></entry>
      <entry value="2" name="TERCEL_HIL_OPTION_RIG"><description>The vehicle arms in the air and flies the setpoint in each TERCEL_INPUT, with no modes or failsafes.</description></entry>
    </enum>
  </enums>
  <messages>
    <message id="193" name="EKF_STATUS_REPORT">
      <description>ArduPilot's form of ESTIMATOR_STATUS, without which DroneKit never finds a vehicle armable.</description>
      <field type="uint16_t" name="flags">The lowest ten bits of ESTIMATOR_STATUS_FLAGS.</field>
      <field type="float" name="velocity_variance">As vel_ratio.</field>
      <field type="float" name="pos_horiz_variance">As pos_horiz_ratio.</field>
      <field type="float" name="pos_vert_variance">As pos_vert_ratio.</field>
      <field type="float" name="compass_variance">As mag_ratio.</field>
      <field type="float" name="terrain_alt_variance">0.</field>
      <extensions/>
      <field type="float" name="airspeed_variance">0.</field>
    </message>
    <message id="300" name="PROTOCOL_VERSION">
      <description>A standard message that pymavlink's XML lacks. Each version is 100 times MAVLink's.</description>
      <field type="uint16_t" name="version">The one in use.</field>
      <field type="uint16_t" name="min_version">The lowest that is understood.</field>
      <field type="uint16_t" name="max_version">The highest.</field>
      <field type="uint8_t[8]" name="spec_version_hash">Zeros.</field>
      <field type="uint8_t[8]" name="library_version_hash">Zeros.</field>
    </message>
    <message id="24200" name="TERCEL_STATUS">
      <description>Health of the flight loop and the link.</description>
      <field type="uint32_t" name="time_boot_ms" units="ms">Time since boot.</field>
      <field type="uint32_t" name="saturations">Results that a Q format could not hold, since arming.</field>
      <field type="uint32_t" name="corrupt_frames">Frames received with a wrong checksum.</field>
      <field type="uint32_t" name="overflows">Times that octets arrived faster than the link's budget could read them.</field>
      <field type="uint8_t" name="law">Id of the attitude law that is flying.</field>
      <field type="uint8_t" name="hil" enum="TERCEL_HIL">Where the sensors come from.</field>
      <extensions/>
      <field type="uint32_t" name="refused_frames">Frames that were unsigned, wrongly signed or replayed, on a port that wants signing.</field>
      <field type="uint8_t" name="signing">1 if a signing key is set.</field>
      <field type="uint8_t" name="trusted">1 if this port is a cable that takes a key, and needs no signatures.</field>
    </message>
    <message id="24202" name="TERCEL_LAW">
      <description>The attitude law's internals in the latest tick.</description>
      <field type="uint32_t" name="time_boot_ms" units="ms">Time since boot.</field>
      <field type="int32_t[18]" name="diagnostics">Up to six signals, three axes each, in the order and Q formats of the law's table.</field>
      <field type="uint8_t" name="law">Id of the attitude law that ran.</field>
    </message>
    <message id="24208" name="TERCEL_TRACE">
      <description>One tick of the flight core, or one call that changed it.</description>
      <field type="uint32_t" name="value">As the kind says.</field>
      <field type="uint16_t" name="number">Counts these messages from the start, so that a loss shows.</field>
      <field type="uint8_t" name="kind" enum="TERCEL_TRACE_KIND">What happened.</field>
      <field type="uint8_t[60]" name="changes">Pairs: a word's index plus 1, then its int32_t value. Other words are 0, or in a tick as they were.</field>
    </message>
    <message id="24205" name="TERCEL_HARDWARE">
      <description>What a Pixhawk's drivers see and send. Parts are, in order, the IMU, barometer, compass, GPS and IO coprocessor. Samples are the latest, in the body frame, before calibration, in the formats of TERCEL_INPUT.</description>
      <field type="int32_t[3]" name="gyro">Body rates.</field>
      <field type="int32_t[3]" name="accelerometer">Specific force.</field>
      <field type="int32_t[3]" name="compass">Magnetic field.</field>
      <field type="int32_t" name="pressure">Static pressure.</field>
      <field type="int32_t" name="battery_voltage">Battery voltage.</field>
      <field type="int32_t" name="battery_current">Battery current.</field>
      <field type="uint16_t[5]" name="identity">Each part's id register; the barometer's PROM checksum; the IO's dialect.</field>
      <field type="uint16_t[5]" name="errors">Each part's failed transfers and checks while it was working.</field>
      <field type="uint16_t[16]" name="channels" units="us">RC channels; 0 for one that the receiver lacks.</field>
      <field type="uint16_t[8]" name="widths" units="us">Pulse width for each motor; 0 for no pulses.</field>
      <field type="uint8_t[5]" name="health">Each part: 0 starting, 1 working, 2 missing, 3 unknown chip.</field>
      <field type="uint8_t" name="safety_on">1 while the safety switch holds the motors.</field>
      <field type="uint8_t" name="receiver">0 none is heard, 1 on the IO's connectors, 2 CRSF.</field>
      <field type="uint8_t" name="gps_fix" enum="GPS_FIX_TYPE">Kind of fix.</field>
      <field type="uint8_t" name="gps_satellites">Satellites in use.</field>
      <field type="char[50]" name="objection">Why the board would not arm; empty if it has no objection.</field>
      <extensions/>
      <field type="uint8_t" name="second_imu">0 starting, 1 ready to take over, 2 missing, 3 it disagrees with the first and is not used.</field>
      <field type="uint8_t" name="on_second_imu">1 while the samples come from the second IMU.</field>
      <field type="uint8_t" name="esc_stage" enum="TERCEL_ESC_STAGE">How far a calibration of the ESCs has got.</field>
      <field type="uint16_t[8]" name="rotor_speeds" units="rad/s">What each ESC reported when it was last read; 0 if nothing.</field>
      <field type="uint8_t" name="card">The SD card: 0 starting, 1 ready, 2 nearly full, 3 full, 4 absent, 5 failing, 6 not FAT32, 7 damaged.</field>
      <field type="int32_t[3]" name="external_compass">Magnetic field at the compass in the GPS puck, in the puck's frame.</field>
      <field type="uint8_t" name="external_health">That compass's health, as a part's.</field>
      <field type="uint8_t" name="external_identity">Its id register.</field>
      <field type="uint16_t" name="external_errors">Its failed transfers and checks while it was working.</field>
      <field type="uint8_t" name="on_external_compass">1 while the heading comes from it, and not from the board's compass.</field>
    </message>
  </messages>
</mavlink>
