/* For the parameters that the core works out itself. */
#ifndef TC_FLIGHT_PARAMETER_RANGE_H
#define TC_FLIGHT_PARAMETER_RANGE_H

#include "math/real.h"
#include "tables/parameters.h"

/* The REAL32 within the parameter's range that is nearest to a value. */
uint32_t tc_parameter_nearest(int index, tc_real value);

#endif
