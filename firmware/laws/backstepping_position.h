/* backstepping on a world axis. Its demand is limited to 1 g. */
#ifndef TC_LAWS_BACKSTEPPING_POSITION_H
#define TC_LAWS_BACKSTEPPING_POSITION_H

#include "laws/backstepping.h"
#include "laws/position_law.h"

typedef tc_backstepping_channel_settings tc_backstepping_position_settings;

TC_DECLARE_POSITION_LAW(backstepping_position);

#endif
