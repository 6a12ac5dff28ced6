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
    </enum>
    <enum name="TERCEL_HIL">
      <entry value="0" name="TERCEL_HIL_OFF"><description>Real sensors and motors.</description></entry>
      <entry value="1" name="TERCEL_HIL_LOCKSTEP"><description>One tick for each TERCEL_INPUT.</description></entry>
      <entry value="2" name="TERCEL_HIL_FREE"><description>The board's clock ticks on the newest TERCEL_INPUT.</description></entry>
      <entry value="3" name="TERCEL_HIL_STANDARD"><description>HIL_SENSOR sets the clock, and HIL_ACTUATOR_CONTROLS answers it.</description></entry>
      <entry value="4" name="TERCEL_HIL_STANDARD_POSE"><description>As the standard mode, but the pose comes from HIL_STATE_QUATERNION instead of the estimator.</description></entry>
    </enum>
    <enum name="TERCEL_HIL_OPTION" bitmask="true">
      <entry value="1" name="TERCEL_HIL_OPTION_DEFAULTS"><description>Every parameter takes its default, until the reboot.</description></entry>
      <entry value="2" name="TERCEL_HIL_OPTION_RIG"><description>The vehicle arms in the air and flies the setpoint in each TERCEL_INPUT, with no modes or failsafes.</description></entry>
    </enum>
  </enums>
  <messages>
    <message id="24200" name="TERCEL_STATUS">
      <description>Health of the flight loop and the link.</description>
      <field type="uint32_t" name="time_boot_ms" units="ms">Time since boot.</field>
      <field type="uint32_t" name="saturations">Results that a Q format could not hold, since arming.</field>
      <field type="uint32_t" name="corrupt_frames">Frames received with a wrong checksum.</field>
      <field type="uint32_t" name="overflows">Times that octets arrived faster than the link's budget could read them.</field>
      <field type="uint8_t" name="law">Id of the attitude law that is flying.</field>
      <field type="uint8_t" name="hil" enum="TERCEL_HIL">Where the sensors come from.</field>
    </message>
  </messages>
</mavlink>
