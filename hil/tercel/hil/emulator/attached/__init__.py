"""Models of what a Pixhawk's processor talks to: sensors, the IO coprocessor and receivers."""
