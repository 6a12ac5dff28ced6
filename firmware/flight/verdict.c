#include "flight/verdict.h"

const char *tc_verdict_text(tc_verdict verdict) {
    switch (verdict) {
    case TC_VERDICT_OK:
        return "accepted";
    case TC_VERDICT_UNKNOWN_PARAMETER:
        return "no such parameter";
    case TC_VERDICT_OUT_OF_RANGE:
        return "out of range";
    case TC_VERDICT_ARMED:
        return "disarm first";
    case TC_VERDICT_NO_AIRFRAME:
        return "no airframe is loaded";
    case TC_VERDICT_CONFIGURING:
        return "still applying parameters";
    case TC_VERDICT_UNSUITABLE:
        return "does not suit this airframe";
    case TC_VERDICT_NOT_NOW:
        return "not possible now";
    case TC_VERDICT_UNSUPPORTED:
        return "not supported";
    case TC_VERDICT_NO_SPACE:
        return "no room";
    }
    return "";
}
