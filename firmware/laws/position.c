#include "laws/position.h"

int32_t tc_position_law_for(int32_t attitude_law) {
    static const int16_t laws[TC_ATTITUDE_LAW_COUNT] = {TC_POSITION_LAW_OF_EACH_ATTITUDE_LAW};
    return attitude_law < TC_ATTITUDE_LAW_COUNT ? laws[attitude_law] : TC_LAW_CASCADE_POSITION;
}

int tc_position_law_pole(int32_t law) {
    static const int16_t poles[TC_POSITION_LAW_COUNT] = {TC_POLE_OF_EACH_POSITION_LAW};
    return poles[law];
}

#define CONFIGURE(id, name)                                                                        \
    case id:                                                                                       \
        tc_##name##_configure(&laws->settings.name[axis], setup, axis);                            \
        break;

void tc_position_law_configure(tc_position_laws *laws, tc_setup *setup, int32_t law, int axis) {
    switch (law) {
        TC_POSITION_LAWS(CONFIGURE)
    default:
        break;
    }
}

#define CLEAR(id, name)                                                                            \
    case id:                                                                                       \
        laws->of.name[axis] = (tc_##name##_state){0};                                              \
        break;

void tc_position_law_choose(tc_position_laws *laws, int32_t law) {
    laws->law = law;
    for (int axis = 0; axis < 3; axis++) {
        switch (law) {
            TC_POSITION_LAWS(CLEAR)
        default:
            break;
        }
    }
}

#define RESET(id, name)                                                                            \
    case id:                                                                                       \
        tc_##name##_reset(&laws->of.name[axis], input, axis, trim);                                \
        break;

void tc_position_law_reset(tc_position_laws *laws, const tc_position_input *input, int axis,
                           int32_t trim) {
    switch (laws->law) {
        TC_POSITION_LAWS(RESET)
    default:
        break;
    }
}

#define STEP(id, name)                                                                             \
    case id:                                                                                       \
        return tc_##name##_step(&laws->settings.name[axis], laws->of.name, input, axis,            \
                                saturations);

int32_t tc_position_law_step(tc_position_laws *laws, const tc_position_input *input, int axis,
                             tc_saturations *saturations) {
    switch (laws->law) {
        TC_POSITION_LAWS(STEP)
    default:
        return 0;
    }
}
