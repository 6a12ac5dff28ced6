/* The stored mission. An upload fills a second bank, so one that fails leaves the old mission. */
#ifndef TC_FLIGHT_MODES_MISSION_H
#define TC_FLIGHT_MODES_MISSION_H

#include "math/fixed.h"
#include "tables/records.h"

enum { TC_MISSION_CAPACITY = 100, TC_NO_ITEM = -1 };
enum { TC_ITEM_UNREAD, TC_ITEM_READ, TC_ITEM_LOCATED, TC_ITEM_STARTED };

typedef struct {
    int32_t count;
    int32_t current; /* the item being flown, or to fly next */
    int32_t reached; /* the last item done, or TC_NO_ITEM */
    int32_t checked; /* items before this were found fit to fly */
    int32_t stage;   /* a TC_ITEM_, of the one being checked or flown */
    bool finished;
    int32_t expected, received; /* of an upload */
    int32_t bank;
    tc_mission_item banks[2][TC_MISSION_CAPACITY];
} tc_mission;

/* index is below the count. */
const tc_mission_item *tc_mission_item_at(const tc_mission *mission, int32_t index);

void tc_mission_seek(tc_mission *mission, int32_t index);

/* Before the mission is flown: a finished one starts again, and all that is left is checked. */
void tc_mission_resume(tc_mission *mission);

/* Marks the current item as done. */
void tc_mission_advance(tc_mission *mission);

/* An upload. Both return true when it is complete, and has replaced the mission. */
bool tc_mission_begin(tc_mission *mission, int32_t count);
bool tc_mission_append(tc_mission *mission, const tc_mission_item *item);

#endif
